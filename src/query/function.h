#pragma once

#include <cstdint>
#include <string_view>

#include "absl/status/statusor.h"

// The functions that run next to the data. proto/ebbkv_query.proto has what they take and give.
namespace ebbkv::query {

enum class Function : uint8_t { kCount, kBytes, kExpiry, kFilter, kSum, kMin, kMax };

std::string_view NameOf(Function function);
absl::StatusOr<Function> FunctionNamed(std::string_view name);

inline bool TakesField(Function function) {
  return function == Function::kSum || function == Function::kMin || function == Function::kMax;
}

// What our own client asks for.
inline constexpr std::string_view kVersionRequirement = "^1.0";
// OK if the functions' version meets `requirement`, which is written as for Cargo, or is empty.
absl::Status CheckVersion(std::string_view requirement);

}  // namespace ebbkv::query
