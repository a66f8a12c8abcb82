#pragma once

#include <algorithm>
#include <cstddef>
#include <string_view>

#include "absl/strings/ascii.h"

namespace ebbkv::placement {

// Whether it has 1 to `max_bytes` letters, digits, - and _. Keyspaces, feeds and syncs are named
// so.
inline bool IsPlainName(std::string_view name, size_t max_bytes) {
  const auto allowed = [](char c) { return absl::ascii_isalnum(c) || c == '-' || c == '_'; };
  return !name.empty() && name.size() <= max_bytes && std::ranges::all_of(name, allowed);
}

}  // namespace ebbkv::placement
