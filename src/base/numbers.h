#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

// Numbers as they are spelled in stored values and in commands. The rules are Redis'.
namespace ebbkv {

// Only the canonical spelling: no spaces, plus sign or leading zeros.
std::optional<int64_t> ParseInteger(std::string_view text);

// Anything strtold takes whole, except leading spaces, NaN, and values out of range.
std::optional<long double> ParseFloat(std::string_view text);

// Up to 17 decimals, with no exponent and no trailing zeros. `value` must be finite.
std::string FormatFloat(long double value);

}  // namespace ebbkv
