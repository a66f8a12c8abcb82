#include "rows/arithmetic.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "absl/numeric/int128.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"

namespace ebbkv::rows {
namespace {

// digits / 10^scale. Once it has overflowed, so has all that is made from it.
struct Fixed {
  static Fixed Read(std::string_view text) {
    Fixed number;
    const int sign = absl::ConsumePrefix(&text, "-") ? -1 : 1;
    if (text.contains('.')) number.scale = text.size() - text.find('.') - 1;
    for (const char digit : text) {
      if (digit == '.') continue;
      number.Multiply(10);
      number.Add(sign * (digit - '0'));
    }
    return number;
  }

  void Add(__int128 other) { overflowed |= __builtin_add_overflow(digits, other, &digits); }
  void Multiply(__int128 other) { overflowed |= __builtin_mul_overflow(digits, other, &digits); }
  void Widen(size_t wanted) {
    for (; scale < wanted; ++scale) Multiply(10);
  }
  // The least has no opposite.
  bool is_valid() const { return !overflowed && digits != absl::Int128Min(); }

  std::string ToString() const {
    std::string text = absl::StrCat(absl::int128(digits < 0 ? -digits : digits));
    if (text.size() <= scale) text.insert(0, scale + 1 - text.size(), '0');
    if (scale > 0) text.insert(text.size() - scale, 1, '.');
    return digits < 0 ? "-" + text : text;
  }

  __int128 digits = 0;
  size_t scale = 0;
  bool overflowed = false;
};

absl::Status OutOfRange(std::string_view left, char sign, std::string_view right) {
  return absl::InvalidArgumentError(
      absl::StrCat(left, " ", std::string(1, sign), " ", right, " is out of range"));
}

}  // namespace

Spelling CalculateExactly(std::string_view left, char sign, std::string_view right) {
  constexpr size_t kQuotientDecimals = 4;
  Fixed a = Fixed::Read(left);
  Fixed b = Fixed::Read(right);
  if (sign == '/') {
    // One digit more, by which to round.
    a.Widen(a.scale + b.scale + kQuotientDecimals + 1);
  } else if (sign != '*') {
    a.Widen(b.scale);
    b.Widen(a.scale);
  }
  if (!a.is_valid() || !b.is_valid()) return OutOfRange(left, sign, right);
  if (b.digits == 0 && (sign == '/' || sign == '%')) return std::nullopt;
  if (sign == '*') {
    a.Multiply(b.digits);
    a.scale += b.scale;
  } else if (sign == '/') {
    a.digits /= b.digits;
    a.digits = a.digits / 10 + a.digits % 10 / 5;
    a.scale -= b.scale + 1;
  } else if (sign == '%') {
    a.digits %= b.digits;
  } else {
    a.Add(sign == '+' ? b.digits : -b.digits);
  }
  if (!a.is_valid()) return OutOfRange(left, sign, right);
  return a.ToString();
}

Spelling CalculateRoughly(std::string_view left, char sign, std::string_view right) {
  double a = 0;
  double b = 0;
  if (!absl::SimpleAtod(left, &a) || !absl::SimpleAtod(right, &b)) {
    return OutOfRange(left, sign, right);
  }
  if (b == 0 && (sign == '/' || sign == '%')) return std::nullopt;
  if (sign == '+') a += b;
  if (sign == '-') a -= b;
  if (sign == '*') a *= b;
  if (sign == '/') a /= b;
  if (sign == '%') a = std::fmod(a, b);
  if (!std::isfinite(a)) return OutOfRange(left, sign, right);
  std::array<char, 32> digits{};
  return std::string(digits.begin(), std::to_chars(digits.begin(), digits.end(), a).ptr);
}

}  // namespace ebbkv::rows
