#pragma once

#include <cstdint>
#include <memory>

#include "absl/container/flat_hash_map.h"
#include "absl/random/random.h"
#include "absl/synchronization/mutex.h"
#include "kv/command.h"

namespace ebbkv::coordinator {

// The guards that this node keeps for the clients of one other. Thread-safe.
class WatchTable {
 public:
  uint64_t Keep(const kv::Guard& guard) {
    const absl::MutexLock lock(mutex_);
    guards_.emplace(++last_token_, guard);
    return last_token_;
  }

  // With a token that it does not know, the guard is one that does not hold.
  void Restore(uint64_t token, kv::Guard& guard) const {
    const absl::MutexLock lock(mutex_);
    if (const auto kept = guards_.find(token); kept != guards_.end()) {
      guard = kept->second;
    } else {
      guard.writes = std::make_shared<uint64_t>();
    }
  }

  void Release(uint64_t token) {
    const absl::MutexLock lock(mutex_);
    guards_.erase(token);
  }

 private:
  mutable absl::Mutex mutex_;
  // So that no token from another table is taken for ours.
  uint64_t last_token_ ABSL_GUARDED_BY(mutex_) = absl::Uniform<uint64_t>(absl::BitGen()) >> 1;
  absl::flat_hash_map<uint64_t, kv::Guard> guards_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace ebbkv::coordinator
