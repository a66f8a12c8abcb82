#include "base/numbers.h"

#include <cctype>
#include <cerrno>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <format>

namespace ebbkv {
namespace {

// Room for the largest long double written out in full.
constexpr size_t kMaxFloatLength = 5119;

}  // namespace

std::optional<int64_t> ParseInteger(std::string_view text) {
  if (text != "0" && (text.starts_with('0') || text.starts_with("-0"))) return std::nullopt;
  int64_t value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc() || end != text.end()) return std::nullopt;
  return value;
}

std::optional<long double> ParseFloat(std::string_view text) {
  if (text.empty() || text.size() > kMaxFloatLength) return std::nullopt;
  if (std::isspace(static_cast<unsigned char>(text[0])) != 0) return std::nullopt;
  const std::string terminated(text);
  char* end = nullptr;
  errno = 0;
  const long double value = std::strtold(terminated.c_str(), &end);
  const bool out_of_range = errno == ERANGE && (std::isinf(value) || value == 0);
  if (end != terminated.c_str() + terminated.size() || out_of_range || std::isnan(value)) {
    return std::nullopt;
  }
  return value;
}

std::string FormatFloat(long double value) {
  std::string text = std::format("{:.17f}", value);
  text.erase(text.find_last_not_of('0') + 1);
  if (text.ends_with('.')) text.pop_back();
  return text == "-0" ? "0" : text;
}

}  // namespace ebbkv
