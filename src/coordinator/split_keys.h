#pragma once

#include <atomic>
#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "absl/status/statusor.h"
#include "cluster/region.h"
#include "storage/store.h"

// Where to split a region. The keys are without their class, and after the region's start.
namespace ebbkv::coordinator {

struct Weighing {
  int64_t live_bytes = 0;
  std::optional<std::string> middle;  // Empty if it has under two keys.
};

// Reads all of the region, in memory that does not grow with it. Cancelled once `stop` is set.
absl::StatusOr<Weighing> Weigh(const storage::Store& store, const cluster::pb::Region& region,
                               Time now, const std::atomic<bool>& stop);

// The key that best halves these, which are in order. Empty if one key has most of them.
std::optional<std::string> MiddleOf(std::span<const std::string> samples);

}  // namespace ebbkv::coordinator
