#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "absl/container/btree_map.h"
#include "ebbkv/options.h"
#include "ebbkv/stats.h"
#include "storage/census.h"
#include "storage/inflow.h"
#include "storage/unflushed_writes.h"

namespace ebbkv::storage {

// What a store holds at one moment and what will become of it, without reading any key. Immutable.
class Estimate {
 public:
  struct KeyspaceUsage {
    int64_t live_bytes = 0;
    int64_t dead_bytes = 0;
    int64_t overdue_bytes = 0;
    std::vector<int64_t> expiring;  // Live bytes that expire within each of the spans, which rise.
  };
  struct DiskRange {
    int64_t least;  // If writes stop, the logs empty, and nothing is left overdue.
    int64_t most;   // If they go on as of late, each of a new key, and reclaim uses all its slack.
  };

  Estimate(std::shared_ptr<const Census> census, UnflushedWrites::Report unflushed,
           const Inflow& inflow, int64_t disk_bytes, Time now, const ReclaimOptions& options);

  Time now() const { return now_; }
  const Census& census() const { return *census_; }

  Usage Total() const;
  // These add up to the total only roughly, as each has samples of its own.
  absl::btree_map<KeyspaceTag, KeyspaceUsage> ByKeyspace(std::span<const Millis> spans = {}) const;
  DiskRange DiskAfter(Millis span) const;

 private:
  int64_t Bytes() const;
  int64_t DeadBy(Time time) const;
  int64_t DeadIn(const Tally& slice, Time time) const;

  std::shared_ptr<const Census> census_;
  UnflushedWrites::Report unflushed_;
  Inflow inflow_;
  int64_t disk_bytes_;
  Time now_;
  ReclaimOptions options_;
};

}  // namespace ebbkv::storage
