#include "cli/output.h"

#include <utf8_validity.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <nlohmann/json.hpp>
#include <system_error>

#include "absl/status/status_macros.h"
#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/time/time.h"

namespace ebbkv::cli {
namespace {

// A backslash is escaped too, so any field that shows one is in escapes.
bool IsPlainText(std::string_view bytes) {
  const auto is_special = [](char c) { return c == '\\' || absl::ascii_iscntrl(c); };
  const auto is_c1_control = [](uint8_t lead, uint8_t next) { return lead == 0xc2 && next < 0xa0; };
  return utf8_range::IsStructurallyValid(bytes) && std::ranges::none_of(bytes, is_special) &&
         std::ranges::adjacent_find(bytes, is_c1_control) == bytes.end();
}

}  // namespace

absl::Status Print(std::string_view text) {
  static_cast<void>(std::fwrite(text.data(), 1, text.size(), stdout));
  if (std::ferror(stdout) == 0) return absl::OkStatus();
  return {errno == EPIPE ? absl::StatusCode::kCancelled : absl::StatusCode::kDataLoss,
          absl::StrCat("cannot write the output: ", std::generic_category().message(errno),
                       "; send it somewhere else")};
}

absl::Status PrintLine(std::string_view line) {
  absl::Status status = Print(line);
  return status.ok() ? Print("\n") : status;
}

absl::Status PrintJson(const Json& json) { return PrintLine(json.dump()); }

absl::Status PrintOk(const ToolFlags& flags) {
  return flags.json ? PrintJson({{"ok", true}}) : PrintLine("OK");
}

absl::Status PrintTable(const std::vector<TableRow>& rows) {
  std::vector<size_t> widths(rows.front().size());
  for (const TableRow& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size() + 2);
  }
  for (const TableRow& row : rows) {
    std::string line;
    for (size_t i = 0; i < row.size(); ++i) {
      line.append(row[i]).append(widths[i] - row[i].size(), ' ');
    }
    ABSL_RETURN_IF_ERROR(PrintLine(absl::StripTrailingAsciiWhitespace(line)));
  }
  return absl::OkStatus();
}

std::string Printable(std::string_view bytes, const DataFlags& flags) {
  if (flags.hex) return absl::BytesToHexString(bytes);
  return IsPlainText(bytes) ? std::string(bytes) : absl::CHexEscape(bytes);
}

void SetBytes(Json& object, const std::string& name, std::string_view bytes,
              const DataFlags& flags) {
  if (flags.hex) {
    object[name] = absl::BytesToHexString(bytes);
  } else if (utf8_range::IsStructurallyValid(bytes)) {
    object[name] = bytes;
  } else {
    object[name + "_base64"] = absl::Base64Escape(bytes);
  }
}

Json RowJson(std::string_view key, std::string_view value, const RangeFlags& flags) {
  Json row;
  SetBytes(row, "key", key, flags);
  if (!flags.keys_only) SetBytes(row, "value", value, flags);
  return row;
}

std::string RowText(std::string_view key, std::string_view value, const RangeFlags& flags) {
  if (flags.keys_only) return Printable(key, flags);
  return absl::StrCat(Printable(key, flags), "\t", Printable(value, flags));
}

std::string TtlText(std::optional<Millis> ttl) {
  if (!ttl) return "no expiry";
  // Such as 25h0m1.5s, which --ttl takes too.
  return absl::FormatDuration(absl::FromChrono(*ttl));
}

Json TtlJson(std::optional<Millis> ttl) { return ttl ? Json(ttl->count()) : Json(); }

}  // namespace ebbkv::cli
