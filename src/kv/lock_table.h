#pragma once

#include <atomic>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/btree_map.h"
#include "absl/status/status.h"
#include "absl/synchronization/mutex.h"
#include "base/key_range.h"
#include "kv/claim.h"
#include "storage/store.h"

namespace ebbkv::kv {

// What an expired claim has left in one region.
struct Leftover {
  Claim claim;
  std::vector<Key> locked;  // If there is none, it is the decision that is left.
};

// The locks and decisions that a region has stored, kept in memory so that a request which meets
// none pays for no lookup. Thread-safe.
class LockTable {
 public:
  // Call it before all else. `ranges` are the region's.
  absl::Status Load(const storage::Store& store, std::span<const KeyRange> ranges, Time now);

  bool empty() const { return size_ == 0; }
  std::vector<Leftover> Leftovers(Time now) const;

  // For the log's turn, which sees a change as soon as it has been noted. Each is empty if no key
  // is held, and otherwise says from when one such lock is overdue.
  std::optional<Time> HeldUntil(std::string_view key) const;
  std::optional<Time> HeldUntil(const KeyRange& range) const;
  void Note(const storage::Effect& effect, Time now);
  // All that has been noted is in the store now.
  void Settle();

  // For readers of the store, to whom a key is locked until its release is in the store. They look
  // before they read, and make sure that taken() is the same after.
  uint64_t taken() const { return taken_; }
  bool Covers(std::string_view key) const;
  std::optional<std::string> First(const KeyRange& range, Direction direction) const;

 private:
  struct Holder {
    Claim claim;
    Time due;  // When the claim expires or, if that was later, when the table learned of it.
    bool held = true;
  };

  absl::Status Add(std::string_view key, std::string_view value, Time now)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  mutable absl::Mutex mutex_;
  absl::btree_map<std::string, Holder> locks_
      ABSL_GUARDED_BY(mutex_);  // By the key that is locked.
  absl::btree_map<std::string, Time> decisions_ ABSL_GUARDED_BY(mutex_);
  std::vector<std::string> released_ ABSL_GUARDED_BY(mutex_);
  std::atomic<size_t> size_ = 0;
  std::atomic<uint64_t> taken_ = 0;
};

}  // namespace ebbkv::kv
