#include "import/export_format.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "base/units.h"
#include "rows/json_string.h"

namespace ebbkv::import {
namespace {

bool IsControl(char byte) { return absl::ascii_iscntrl(byte) && byte != '\n' && byte != '\t'; }

bool LooksLikeFormula(std::string_view text) {
  text = absl::StripLeadingAsciiWhitespace(text);
  const bool is_negative_number =
      text.starts_with('-') && text.find_first_not_of("0123456789.", 1) == std::string_view::npos;
  return !text.empty() && std::string_view("=+-@").contains(text.front()) && !is_negative_number;
}

bool NeedsPercents(std::string_view bytes) {
  return LooksLikeFormula(bytes) || std::ranges::any_of(bytes, IsControl) || !rows::IsUtf8(bytes);
}

std::string WithPercents(std::string_view bytes) {
  const bool is_text = rows::IsUtf8(bytes);
  bool hides_next = LooksLikeFormula(bytes);
  std::string text;
  for (const char& byte : bytes) {
    if (hides_next || byte == '%' || IsControl(byte) || (!is_text && !absl::ascii_isascii(byte))) {
      absl::StrAppend(&text, "%", absl::BytesToHexString({&byte, 1}));
    } else {
      text += byte;
    }
    hides_next = false;
  }
  return text;
}

// Spreadsheets may split at a semicolon or a tab too.
void AppendCsvField(std::string& out, std::string_view text) {
  const auto needs_quotes = [](char byte) {
    return byte == ',' || byte == '"' || byte == ';' || absl::ascii_isspace(byte);
  };
  if (std::ranges::any_of(text, needs_quotes)) {
    absl::StrAppend(&out, "\"", absl::StrReplaceAll(text, {{"\"", "\"\""}}), "\",");
  } else {
    absl::StrAppend(&out, text, ",");
  }
}

// JSON takes six bytes for most controls, which could make a row too long to read back.
bool IsJsonText(std::string_view bytes) {
  const auto is_costly = [](char byte) { return IsControl(byte) && byte != '\r'; };
  return std::ranges::none_of(bytes, is_costly) && rows::IsUtf8(bytes);
}

void AppendJsonField(std::string& out, std::string_view name, std::string_view bytes,
                     bool is_text) {
  absl::StrAppend(&out, "\"", name, is_text ? "\":" : "_base64\":");
  (is_text ? rows::AppendJsonString : rows::AppendJsonBase64)(out, bytes);
}

}  // namespace

void AppendCsvRow(std::string& out, std::string_view key, const storage::Record& record,
                  std::string_view no_deadline) {
  const bool escapes = key.empty() || NeedsPercents(key) || NeedsPercents(record.value);
  for (const std::string_view bytes : {key, record.value}) {
    AppendCsvField(out, escapes ? std::string_view(WithPercents(bytes)) : bytes);
  }
  absl::StrAppend(&out, record.deadline ? FormatTime(*record.deadline) : no_deadline,
                  escapes ? ",percent\n" : ",\n");
}

void AppendJsonRow(std::string& out, std::string_view key, const storage::Record& record,
                   std::string_view no_deadline) {
  out += '{';
  AppendJsonField(out, "key", key, !key.empty() && IsJsonText(key));
  out += ',';
  AppendJsonField(out, "value", record.value, IsJsonText(record.value));
  if (record.deadline || !no_deadline.empty()) {
    absl::StrAppend(&out, R"(,"expires_at":")",
                    record.deadline ? FormatTime(*record.deadline) : no_deadline, "\"");
  }
  out += "}\n";
}

}  // namespace ebbkv::import
