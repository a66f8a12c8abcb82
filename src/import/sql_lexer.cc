#include "import/sql_lexer.h"

#include <algorithm>
#include <array>

#include "absl/strings/ascii.h"
#include "absl/strings/strip.h"
#include "import/quotes.h"

namespace ebbkv::import {
namespace {

constexpr size_t kNoEnd = std::string_view::npos;

bool IsQuote(char byte) { return byte == '\'' || byte == '"' || byte == '`'; }

// $ is left out, as it is a usual delimiter.
bool IsWordByte(char byte) {
  return absl::ascii_isalnum(byte) || byte == '_' || !absl::ascii_isascii(byte);
}

size_t QuotedBytes(std::string_view text) {
  const size_t end = FindClosingQuote(text, /*with_backslashes=*/text.front() != '`');
  return end == kNoEnd ? kNoEnd : end + 1;
}

// Of the mark that opens or closes a versioned comment.
size_t VersionMarkBytes(std::string_view text) {
  if (text.starts_with("*/")) return 2;
  std::string_view rest = text;
  if (!absl::ConsumePrefix(&rest, "/*!") && !absl::ConsumePrefix(&rest, "/*M!")) return 0;
  // MariaDB addresses its own client with a version that no server has.
  if (rest.starts_with("999999")) return 0;
  return std::ranges::find_if_not(rest, absl::ascii_isdigit) - text.begin();
}

}  // namespace

bool Token::IsAny(std::initializer_list<std::string_view> words) const {
  return std::ranges::any_of(words, [&](std::string_view word) { return Is(word); });
}

std::string Token::Value() const {
  if (kind != Kind::kName && kind != Kind::kString) return std::string(text);
  std::string scratch;
  return std::string(
      Unquote(text.substr(1, text.size() - 2), text.front(),
              kind == Kind::kName ? Backslashes::kPlain : Backslashes::kEscapeAsInSql, scratch));
}

size_t CommentBytes(std::string_view text) {
  const bool has_dashes =
      text.starts_with("--") && (text.size() == 2 || absl::ascii_isspace(text[2]));
  if (has_dashes || text.starts_with('#')) return text.find('\n');
  if (!text.starts_with("/*") || VersionMarkBytes(text) > 0) return 0;
  const size_t end = text.find("*/", 2);
  return end == kNoEnd ? kNoEnd : end + 2;
}

size_t GroupBytes(std::string_view text) {
  static constexpr std::array<bool, 256> kMatters = [] {
    std::array<bool, 256> matters{};
    for (const char byte : std::string_view("()'\"`-#/")) matters[byte] = true;
    return matters;
  }();
  int64_t depth = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    const char byte = text[at];
    if (!kMatters[static_cast<uint8_t>(byte)]) continue;
    if (byte == '(') {
      ++depth;
    } else if (byte == ')') {
      if (--depth == 0) return at + 1;
    } else {
      const size_t bytes = (IsQuote(byte) ? QuotedBytes : CommentBytes)(text.substr(at));
      if (bytes == kNoEnd) break;
      at += std::max<size_t>(bytes, 1) - 1;
    }
  }
  return kNoEnd;
}

std::string_view Lexer::Take(size_t bytes) {
  const std::string_view taken = rest_.substr(0, bytes);
  rest_.remove_prefix(taken.size());
  has_met_end_ |= rest_.empty();
  return taken;
}

std::string_view Lexer::rest() {
  for (size_t skipped = 1; skipped > 0; Take(skipped)) {
    rest_ = absl::StripLeadingAsciiWhitespace(rest_);
    skipped = std::max(CommentBytes(rest_), VersionMarkBytes(rest_));
  }
  return rest_;
}

Token Lexer::Next() {
  using enum Token::Kind;
  if (rest().empty()) return {kEnd, rest_};
  const char first = rest_.front();
  if (IsWordByte(first)) {
    return {kWord, Take(std::ranges::find_if_not(rest_, IsWordByte) - rest_.begin())};
  }
  if (!IsQuote(first)) return {kSymbol, Take(1)};
  const size_t bytes = QuotedBytes(rest_);
  if (bytes == kNoEnd) return {kEnd, Take(bytes)};
  return {first == '`' ? kName : kString, Take(bytes)};
}

Token Lexer::Peek() {
  const std::string_view before = rest();
  const Token token = Next();
  rest_ = before;
  return token;
}

bool Lexer::Accept(std::initializer_list<std::string_view> words) {
  const std::string_view before = rest_;
  if (std::ranges::all_of(words, [&](std::string_view word) { return Next().Is(word); })) {
    return true;
  }
  rest_ = before;
  return false;
}

std::optional<rows::TableName> Lexer::ReadTableName() {
  const Token first = Next();
  const Token last = Accept({"."}) ? Next() : first;
  if (last.at_end() || last.kind == Token::Kind::kSymbol) return std::nullopt;
  return rows::TableName{last.text.data() == first.text.data() ? "" : first.Value(), last.Value()};
}

std::optional<std::string_view> Lexer::ReadGroup() {
  if (!rest().starts_with('(')) return std::nullopt;
  const size_t bytes = GroupBytes(rest_);
  const std::string_view group = Take(bytes);
  if (bytes == kNoEnd) return std::nullopt;
  return group.substr(1, bytes - 2);
}

std::string_view Lexer::ReadItem() {
  const char* begin = rest().data();
  while (true) {
    if (ReadGroup()) continue;
    const Token token = Next();
    if (token.at_end() || token.Is(",")) return {begin, token.text.begin()};
  }
}

}  // namespace ebbkv::import
