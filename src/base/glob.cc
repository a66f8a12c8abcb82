#include "base/glob.h"

#include <algorithm>
#include <optional>
#include <tuple>
#include <utility>

namespace ebbkv {
namespace {

// Takes one byte off `pattern`, or an escape and its byte. A final backslash is itself.
char ConsumeLiteral(std::string_view& pattern) {
  if (pattern.size() >= 2 && pattern[0] == '\\') pattern.remove_prefix(1);
  const char literal = pattern[0];
  pattern.remove_prefix(1);
  return literal;
}

// Takes what follows `[` off `pattern`. A class that is never closed runs to the end.
bool ConsumeClass(std::string_view& pattern, char byte) {
  const bool negated = pattern.starts_with('^');
  if (negated) pattern.remove_prefix(1);
  bool found = false;
  while (!pattern.empty() && pattern[0] != ']') {
    if (pattern.size() >= 3 && pattern[0] != '\\' && pattern[1] == '-') {
      // Ranges compare signed bytes, as Redis does on x86-64.
      const auto first = static_cast<signed char>(pattern[0]);
      const auto last = static_cast<signed char>(pattern[2]);
      const auto subject = static_cast<signed char>(byte);
      found |= std::min(first, last) <= subject && subject <= std::max(first, last);
      pattern.remove_prefix(3);
    } else {
      found |= ConsumeLiteral(pattern) == byte;
    }
  }
  if (!pattern.empty()) pattern.remove_prefix(1);
  return found != negated;
}

// Takes one element other than `*` off `pattern`, and says whether it matches `byte`.
bool ConsumeElement(std::string_view& pattern, char byte) {
  const char head = pattern[0];
  if (head != '?' && head != '[') return ConsumeLiteral(pattern) == byte;
  pattern.remove_prefix(1);
  return head == '?' || ConsumeClass(pattern, byte);
}

}  // namespace

bool GlobMatches(std::string_view pattern, std::string_view text) {
  // In Redis only the lone star matches the empty key; `**` does not.
  if (text.empty()) return pattern.empty() || pattern == "*";

  // After a mismatch it is enough to let the last star take one more byte.
  std::optional<std::pair<std::string_view, std::string_view>> after_star;
  while (!text.empty()) {
    if (pattern.starts_with('*')) {
      pattern.remove_prefix(1);
      if (pattern.empty()) return true;
      after_star.emplace(pattern, text);
    } else if (!pattern.empty() && ConsumeElement(pattern, text[0])) {
      text.remove_prefix(1);
    } else if (after_star) {
      after_star->second.remove_prefix(1);
      std::tie(pattern, text) = *after_star;
    } else {
      return false;
    }
  }
  return pattern.find_first_not_of('*') == std::string_view::npos;
}

std::string GlobPrefix(std::string_view pattern) {
  std::string prefix;
  while (!pattern.empty() && !std::string_view("*?[").contains(pattern[0])) {
    prefix += ConsumeLiteral(pattern);
  }
  return prefix;
}

}  // namespace ebbkv
