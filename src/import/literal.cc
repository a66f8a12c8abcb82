#include "import/literal.h"

#include <algorithm>
#include <charconv>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "base/coding.h"
#include "import/quotes.h"
#include "import/sql_lexer.h"

namespace ebbkv::import {
namespace {

using Form = rows::Cell::Form;

bool ReadString(std::string_view& text, const rows::Charset* charset, rows::Cell& cell,
                std::string& scratch) {
  const size_t end = FindClosingQuote(text, /*with_backslashes=*/true);
  if (end == std::string_view::npos) return false;
  cell = {Form::kString,
          Unquote(text.substr(1, end - 1), text.front(), Backslashes::kEscapeAsInSql, scratch),
          charset};
  text.remove_prefix(end + 1);
  return true;
}

// The column's type decides whether it is one.
bool ReadNumber(std::string_view& text, rows::Cell& cell) {
  const auto belongs = [](char byte) {
    return (byte >= '0' && byte <= '9') || byte == '.' || byte == '-' || byte == '+' ||
           byte == 'e' || byte == 'E';
  };
  const std::string_view number(text.begin(), std::ranges::find_if_not(text, belongs));
  cell = {Form::kNumber, absl::StripPrefix(number, "+")};
  text.remove_prefix(number.size());
  return !number.empty();
}

// `base` is the x or b of 0x1f, x'1f', 0b11 or b'11'.
bool DecodeDigits(char base, std::string_view digits, std::string& bytes) {
  if (absl::ascii_tolower(base) == 'x') {
    return absl::HexStringToBytes(absl::StrCat(digits.size() % 2 == 1 ? "0" : "", digits), &bytes);
  }
  uint64_t bits = 0;
  if (digits.size() > 64 ||
      std::from_chars(digits.begin(), digits.end(), bits, 2).ptr != digits.end()) {
    return false;
  }
  bytes.clear();
  AppendBigEndian(bytes, bits);
  bytes.erase(0, sizeof bits - (digits.size() + 7) / 8);
  return true;
}

bool IsNumeric(rows::Kind kind) {
  using enum rows::Kind;
  return kind == kInteger || kind == kDecimal || kind == kFloat || kind == kDouble;
}

// Any but a number or a CONVERT.
bool ReadWorded(Lexer& lexer, const rows::Column& column, const rows::Charset* charset,
                rows::Cell& cell, std::string& scratch) {
  Token token = lexer.Next();
  if (token.IsAny({"NULL", "DEFAULT"})) {
    cell = {token.Is("NULL") ? Form::kNull : Form::kAbsent};
    return true;
  }
  if (token.IsAny({"TRUE", "FALSE"})) {
    cell = {Form::kNumber, token.Is("TRUE") ? "1" : "0"};
    return true;
  }
  const rows::Charset* named = nullptr;
  if (token.Is("N") || token.text.starts_with('_')) {
    named = token.Is("N") ? &rows::Charset::Utf8() : rows::Charset::Named(token.text.substr(1));
    if (named == nullptr && !token.Is("_binary")) return false;
    charset = named;
    token = lexer.Next();
  }
  if (token.kind == Token::Kind::kString) return ReadString(token.text, charset, cell, scratch);

  bool is_decoded = false;
  if (token.IsAny({"x", "b"}) && lexer.Peek().kind == Token::Kind::kString) {
    is_decoded = DecodeDigits(token.text.front(), lexer.Next().Value(), scratch);
  } else if (token.text.starts_with("0x") || token.text.starts_with("0b")) {
    is_decoded = DecodeDigits(token.text[1], token.text.substr(2), scratch);
  }
  cell = {Form::kString, scratch, named};
  return is_decoded && !IsNumeric(column.kind);
}

}  // namespace

bool ReadLiteral(std::string_view& text, const rows::Column& column, const rows::Charset* charset,
                 rows::Cell& cell, std::string& scratch) {
  if (text.empty()) return false;
  const char first = text.front();
  if (first == '\'' || first == '"') return ReadString(text, charset, cell, scratch);
  if (first <= '9' && !text.starts_with("0x") && !text.starts_with("0b")) {
    return ReadNumber(text, cell);
  }
  if (absl::ConsumePrefix(&text, "NULL")) {
    cell = {Form::kNull};
    return true;
  }
  Lexer lexer(text);
  const bool converts = lexer.Accept({"CONVERT", "("});
  if (!ReadWorded(lexer, column, charset, cell, scratch)) return false;
  if (converts) {
    if (!lexer.Accept({"USING"})) return false;
    const rows::Charset* named = rows::Charset::Named(lexer.Next().Value());
    if (cell.charset == nullptr) cell.charset = named;
    if (!lexer.Accept({")"})) return false;
  }
  text = lexer.rest();
  return true;
}

}  // namespace ebbkv::import
