#include "cli/input_files.h"

#include <toml++/toml.h>

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <system_error>

#include "absl/status/status_macros.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "base/units.h"
#include "ebbkv/options.h"

namespace ebbkv::cli {

absl::StatusOr<std::string> ReadText(const std::string& path, int64_t max_bytes) {
  std::ifstream file(path, std::ios::binary);
  std::string text(max_bytes + 1, '\0');
  text.resize(file.read(text.data(), std::ssize(text)).gcount());
  if (!file.is_open() || file.bad()) {
    return absl::NotFoundError(absl::StrCat("cannot read ", path, ": ",
                                            std::generic_category().message(errno),
                                            "; check the path and its permissions"));
  }
  if (std::ssize(text) > max_bytes) {
    return absl::InvalidArgumentError(
        absl::StrCat(path, " is over the limit of ", FormatBytes(max_bytes), "; check the path"));
  }
  if (text.contains('\0')) {
    return absl::InvalidArgumentError(absl::StrCat(path, " is not UTF-8 text; save it as UTF-8"));
  }
  return std::string(absl::StripPrefix(text, "\xef\xbb\xbf"));
}

namespace {

std::optional<std::string> AsTyped(const toml::node& node) {
  if (const auto* text = node.as_string()) return text->get();
  if (const auto* number = node.as_integer()) return absl::StrCat(number->get());
  if (const auto* number = node.as_floating_point()) return absl::StrCat(number->get());
  if (const auto* on = node.as_boolean()) return on->get() ? "true" : "false";
  return std::nullopt;
}

}  // namespace

absl::StatusOr<std::vector<Setting>> ReadConfigFile(const std::string& path) {
  ABSL_ASSIGN_OR_RETURN(const std::string text, ReadText(path, kMiB));
  const auto error_at = [&](uint32_t line, std::string_view message) {
    return absl::InvalidArgumentError(absl::StrCat(path, " line ", line, ": ", message));
  };
  toml::table table;
  try {
    table = toml::parse(text);
  } catch (const toml::parse_error& error) {
    return error_at(error.source().begin.line,
                    absl::StrCat(error.description(),
                                 R"(; write TOML, with quotes around text, like memory = "2GiB")"));
  }

  std::vector<Setting> settings;
  for (const auto& [key, node] : table) {
    const uint32_t line = key.source().begin.line;
    std::string name = absl::AsciiStrToLower(key.str());
    std::ranges::replace(name, '_', '-');
    const auto value = AsTyped(node);
    if (!value) {
      return error_at(
          line,
          absl::StrCat(
              "'", name,
              "' is not a single value; put each setting at the top level, outside any [table]"));
    }
    if (std::ranges::contains(settings, name, &Setting::name)) {
      return error_at(line, absl::StrCat("'", name, "' is set twice; remove one"));
    }
    settings.push_back({std::move(name), *value, line});
  }
  return settings;
}

absl::StatusOr<std::string> ReadPasswordFile(const std::string& path) {
  ABSL_ASSIGN_OR_RETURN(std::string password, ReadText(path, 4 * kKiB));
  password.erase(password.find_last_not_of("\r\n") + 1);
  if (password.empty() || password.contains('\n')) {
    return absl::InvalidArgumentError(
        absl::StrCat(path, password.empty() ? " is empty" : " has several lines",
                     "; put the password, and nothing else, on its first line"));
  }
  return password;
}

}  // namespace ebbkv::cli
