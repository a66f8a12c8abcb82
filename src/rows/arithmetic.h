#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

// Arithmetic on numbers as they are spelled. `sign` is one of + - * / %. The result is empty after
// a division by zero, as it is NULL in MySQL, and an error if it is out of range.
namespace ebbkv::rows {

using Spelling = absl::StatusOr<std::optional<std::string>>;

// Exact, to 38 digits. As in MySQL, a quotient has four more decimals than `left`, rounded.
Spelling CalculateExactly(std::string_view left, char sign, std::string_view right);
Spelling CalculateRoughly(std::string_view left, char sign, std::string_view right);

}  // namespace ebbkv::rows
