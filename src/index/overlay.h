#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string_view>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "absl/synchronization/mutex.h"
#include "ebbkv/record_index.h"

namespace ebbkv::index {

// A writer's changes, from when it makes them until the replica has them from the table. They are
// kept apart so that no older commit, reload or drop of a partition can undo them. Thread-safe.
class Overlay {
 public:
  Overlay(bool is_partitioned, int64_t max_bytes)
      : is_partitioned_(is_partitioned), max_bytes_(max_bytes) {}

  absl::Status Add(RecordChange change);
  // False if it says nothing of the key. `partition` is empty in a global index.
  bool Find(std::string_view partition, std::string_view key,
            std::optional<RecordLocation>& location) const;
  int64_t size() const;

  RecordIndex::Drained Drain();
  // InvalidArgument unless Drain() has given it.
  absl::Status CheckTicket(uint64_t ticket) const;
  void Forget(uint64_t ticket);

 private:
  using Key = std::pair<std::string_view, std::string_view>;

  Key KeyOf(const RecordChange& change) const;

  const bool is_partitioned_;
  const int64_t max_bytes_;
  mutable absl::Mutex mutex_;
  std::deque<RecordChange> changes_ ABSL_GUARDED_BY(mutex_);
  // Each borrows from the change that it points to.
  absl::flat_hash_map<Key, const RecordChange*> latest_ ABSL_GUARDED_BY(mutex_);
  // A ticket counts all the changes that have ever been drained.
  uint64_t forgotten_ ABSL_GUARDED_BY(mutex_) = 0;
  uint64_t drained_ ABSL_GUARDED_BY(mutex_) = 0;
  int64_t bytes_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace ebbkv::index
