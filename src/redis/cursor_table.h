#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "absl/container/btree_map.h"
#include "absl/synchronization/mutex.h"
#include "ebbkv/options.h"

namespace ebbkv::redis {

// Gives SCAN's positions, which are keys, the numbers that clients expect. All connections share
// it, since a pooled client continues a scan on any of them. Thread-safe.
//
// When it is full, the oldest cursors that have been used go first, so that a fast scan cannot
// push out a slow one.
class CursorTable {
 public:
  explicit CursorTable(int64_t max_bytes = 16 * kMiB);

  // Never 0, and exact as a double, for JavaScript.
  uint64_t Issue(std::string key);
  // Empty if the cursor was dropped, or is not from this process. A cursor can be used again.
  std::optional<std::string> Redeem(uint64_t cursor);

 private:
  using Cursors = absl::btree_map<uint64_t, std::string>;

  const int64_t max_bytes_;
  absl::Mutex mutex_;
  uint64_t next_ ABSL_GUARDED_BY(mutex_);
  int64_t bytes_ ABSL_GUARDED_BY(mutex_) = 0;
  Cursors fresh_ ABSL_GUARDED_BY(mutex_);
  Cursors used_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace ebbkv::redis
