#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/synchronization/mutex.h"
#include "base/key_range.h"
#include "base/time.h"

namespace ebbkv::storage {

// The floor of each range of keys, in a store that holds replicas of several logs. That of a
// standby stops at the time to which it is held. Thread-safe.
class RangeFloors {
 public:
  using Floor = std::shared_ptr<const std::atomic<Time>>;

  // The floors as they were at one moment.
  class View {
   public:
    // The earliest time, for a key that no range holds.
    Time At(std::string_view key) const;

   private:
    friend class RangeFloors;
    struct Span {
      KeyRange range;
      Time floor;
    };
    std::vector<Span> spans_;  // In order.
  };

  // Replaces the owner's ranges, which no other owner may have. The owner raises `floor` by itself,
  // and has to give up a range before it raises the floor past that range's own.
  void Assign(uint64_t owner, std::vector<KeyRange> ranges, Floor floor);
  void Remove(uint64_t owner);

  View Look() const;

 private:
  struct Holding {
    std::vector<KeyRange> ranges;
    Floor floor;
  };

  mutable absl::Mutex mutex_;
  absl::flat_hash_map<uint64_t, Holding> holdings_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace ebbkv::storage
