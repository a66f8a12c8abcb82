#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "absl/synchronization/mutex.h"
#include "base/key_range.h"
#include "ebbkv/options.h"

namespace ebbkv::client {

// Sorts after every key that can be stored, so it stands for "no end".
inline std::string AfterAllKeys() { return std::string(kMaxKeyBytes + 1, '\xff'); }

// A region, and where its leader is.
struct Location {
  KeyRange range;
  uint64_t region_id = 0;
  uint64_t conf_version = 0;
  uint64_t version = 0;
  uint64_t peer_id = 0;
  uint64_t store_id = 0;
  std::string address;
};

// The regions that a client has met. Thread-safe.
class RegionCache {
 public:
  // The region where a walk from `key` starts: in reverse, the one that holds the keys just before.
  std::optional<Location> Find(std::string_view key, Direction direction) const;
  // Forgets those that it overlaps.
  void Insert(const Location& location);
  void Forget(const Location& location);

 private:
  void EraseOverlapping(const KeyRange& range) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  mutable absl::Mutex mutex_;
  std::map<std::string, Location, std::less<>> by_end_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace ebbkv::client
