#pragma once

#include <cstdint>
#include <deque>
#include <vector>

#include "storage/entry.h"
#include "storage/inflow.h"
#include "storage/keyspace_tally.h"

namespace ebbkv::storage {

// The writes that only the WAL and the memtables hold so far. Not thread-safe.
class UnflushedWrites {
 public:
  struct Report {
    // Sizes and deadlines, in slices of one keyspace each. Overwrites among them are not seen.
    std::vector<KeyspaceTally> slices;
    int64_t effects = 0;
    bool deletes_range = false;
    Time oldest;
    Time newest;

    // About the size of the table that a flush at `time` would write.
    int64_t FlushBytes(Time time) const;
  };

  // `sequence` is RocksDB's after applying `entry`.
  void Add(const Entry& entry, uint64_t sequence);
  // Forgets the slices whose writes up to `sequence` have all been flushed.
  void DropThrough(uint64_t sequence);
  // Makes the next write begin a slice, so that a flush now leaves none half flushed.
  void CloseSlice();

  int64_t bytes() const;
  // Every byte ever added.
  int64_t added_bytes() const { return added_bytes_; }
  Report Describe() const;
  // Of recent writes, flushed or not.
  const Inflow& inflow() const { return inflow_; }

 private:
  struct Slice {
    std::vector<KeyspaceTally> keyspaces;  // Once it is closed.
    int64_t bytes = 0;
    uint64_t last_sequence = 0;
    int64_t effects = 0;
    bool deletes_range = false;
    Time oldest;
  };

  std::deque<Slice> slices_;
  bool last_is_open_ = false;
  KeyspaceTallies open_{0, 0};
  Inflow inflow_;
  Time newest_;
  int64_t added_bytes_ = 0;
};

}  // namespace ebbkv::storage
