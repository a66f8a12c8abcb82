#include "base/url.h"

#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"

namespace ebbkv {
namespace {

std::pair<std::string_view, std::string_view> CutAt(std::string_view text, char mark) {
  return absl::StrSplit(text, absl::MaxSplits(mark, 1));
}

}  // namespace

bool DecodePercents(std::string_view text, std::string& out) {
  out.clear();
  for (size_t mark = text.find('%'); mark != std::string_view::npos; mark = text.find('%')) {
    std::string byte;
    if (!absl::HexStringToBytes(text.substr(mark + 1, 2), &byte) || byte.empty()) return false;
    out.append(text.substr(0, mark)).append(byte);
    text.remove_prefix(mark + 3);
  }
  out += text;
  return true;
}

absl::StatusOr<Url> Url::Parse(std::string_view text) {
  const size_t separator = text.find("://");
  if (separator == std::string_view::npos) {
    return absl::InvalidArgumentError("it is no URL; begin it with a scheme and ://");
  }
  Url url{absl::AsciiStrToLower(text.substr(0, separator))};
  const auto [place, query] = CutAt(text.substr(separator + 3), '?');
  std::string_view authority = place.substr(0, place.find('/'));
  bool decoded = DecodePercents(place.substr(authority.size()), url.path);
  if (const size_t at = authority.rfind('@'); at != std::string_view::npos) {
    const auto [user, password] = CutAt(authority.substr(0, at), ':');
    decoded &= DecodePercents(user, url.user) && DecodePercents(password, url.password);
    authority.remove_prefix(at + 1);
  } else if (authority.contains(':') && text.contains('@') && !query.contains('=')) {
    return absl::InvalidArgumentError("its password has a / or a ?; write those as %2F and %3F");
  }
  url.hosts = authority;
  for (const std::string_view setting : absl::StrSplit(query, '&', absl::SkipEmpty())) {
    const auto [name, value] = CutAt(setting, '=');
    decoded &= DecodePercents(value, url.settings[absl::AsciiStrToLower(name)]);
  }
  if (decoded) return url;
  return absl::InvalidArgumentError(
      "it has a % without two hexadecimal digits; write a % itself as %25");
}

std::optional<std::string> Url::Take(const std::string& name) {
  auto setting = settings.extract(name);
  return setting ? std::optional(std::move(setting.mapped())) : std::nullopt;
}

absl::Status Url::CheckAllTaken(std::string_view known) const {
  if (settings.empty()) return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat(scheme, ":// has no setting '", settings.begin()->first, "'; it takes ", known));
}

std::string Url::ToPublicString() const {
  return absl::StrCat(scheme, "://", user, user.empty() ? "" : "@", hosts, path);
}

}  // namespace ebbkv
