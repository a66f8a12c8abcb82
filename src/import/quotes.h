#pragma once

#include <string>
#include <string_view>

// Quoted text as SQL and CSV have it: a quote inside is doubled or, in MySQL's way, follows a
// backslash.
namespace ebbkv::import {

// Where the quote is that closes the one at the start of `text`, or npos.
inline size_t FindClosingQuote(std::string_view text, bool with_backslashes) {
  const char quote = text.front();
  for (size_t at = text.find(quote, 1); at != std::string_view::npos;
       at = text.find(quote, at + 1)) {
    size_t backslashes = 0;
    while (with_backslashes && text[at - 1 - backslashes] == '\\') ++backslashes;
    if (backslashes % 2 == 1) continue;
    if (at + 1 == text.size() || text[at + 1] != quote) return at;
    ++at;
  }
  return std::string_view::npos;
}

// What a backslash and this byte stand for.
inline char Unescaped(char byte) {
  constexpr std::string_view kLetters = "0bnrtZ";
  constexpr std::string_view kBytes("\0\b\n\r\t\x1a", kLetters.size());
  const size_t at = kLetters.find(byte);
  return at == std::string_view::npos ? byte : kBytes[at];
}

enum class Backslashes : uint8_t {
  kPlain,
  kEscape,
  kEscapeAsInSql,  // There, \% and \_ keep theirs.
};

// `body` is without the quotes around it, and `quote` is 0 if it had none. The result is `body`
// itself, or borrows `scratch`.
inline std::string_view Unquote(std::string_view body, char quote, Backslashes backslashes,
                                std::string& scratch) {
  const bool escapes = backslashes != Backslashes::kPlain;
  if (!(escapes && body.contains('\\')) && (quote == 0 || !body.contains(quote))) return body;
  scratch.resize(body.size());
  char* out = scratch.data();
  for (size_t i = 0; i < body.size(); ++i) {
    char byte = body[i];
    if (byte == '\\' && escapes && i + 1 < body.size()) {
      byte = Unescaped(body[++i]);
      if ((byte == '%' || byte == '_') && backslashes == Backslashes::kEscapeAsInSql) *out++ = '\\';
    } else if (byte == quote && quote != 0) {
      ++i;
    }
    *out++ = byte;
  }
  return {scratch.data(), out};
}

}  // namespace ebbkv::import
