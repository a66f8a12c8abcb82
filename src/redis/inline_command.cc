#include <charconv>

#include "redis/resp_parser.h"

namespace ebbkv::redis {
namespace {

constexpr std::string_view kSpaces = " \t\n\v\f\r";
constexpr std::string_view kSeparators = " \t\n\r";

char Take(std::string_view& text) {
  const char first = text[0];
  text.remove_prefix(1);
  return first;
}

// Takes what follows a backslash inside double quotes.
char TakeEscape(std::string_view& text) {
  unsigned char byte = 0;
  if (text.size() >= 3 && text[0] == 'x' &&
      std::from_chars(&text[1], &text[1] + 2, byte, 16).ptr == &text[1] + 2) {
    text.remove_prefix(3);
    return static_cast<char>(byte);
  }
  const char letter = Take(text);
  const size_t control = std::string_view("nrtba").find(letter);
  return control == std::string_view::npos ? letter : std::string_view("\n\r\t\b\a")[control];
}

// Takes the rest of a quoted part. False if it is never closed.
bool TakeQuoted(std::string_view& text, char quote, std::string& word) {
  while (!text.empty()) {
    const char next = Take(text);
    if (next == quote) return true;
    const bool escapes = next == '\\' && !text.empty() && (quote == '"' || text[0] == quote);
    word += escapes ? TakeEscape(text) : next;
  }
  return false;
}

}  // namespace

std::optional<Args> SplitInlineCommand(std::string_view line) {
  Args words;
  while (true) {
    while (!line.empty() && kSpaces.contains(line[0])) line.remove_prefix(1);
    if (line.empty()) return words;
    std::string& word = words.emplace_back();
    while (!line.empty() && !kSeparators.contains(line[0])) {
      const char next = Take(line);
      if (next != '"' && next != '\'') {
        word += next;
      } else if (!TakeQuoted(line, next, word)) {
        return std::nullopt;
      }
    }
  }
}

}  // namespace ebbkv::redis
