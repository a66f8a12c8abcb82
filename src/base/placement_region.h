#pragma once

#include <cstdint>

namespace ebbkv {

// The id of the region that has the cluster's own records, and no client's keys.
inline constexpr uint64_t kPlacementRegion = 1;

}  // namespace ebbkv
