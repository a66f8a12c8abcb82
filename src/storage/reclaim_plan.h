#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "absl/container/flat_hash_set.h"
#include "ebbkv/options.h"
#include "storage/census.h"
#include "storage/compaction_job.h"

namespace ebbkv::storage {

// The bound of the reclaim promise.
int64_t AllowedOverdueBytes(int64_t live_bytes, double slack);

struct PlanInputs {
  Time now;
  ReclaimOptions options;
  int64_t free_disk_bytes = 0;
  bool disk_is_full = false;  // Writes are being refused, so dead bytes get no grace.
  // What was dead by then gets no grace either, and no slack.
  std::optional<Time> hurry;
  // Tables that came out of a rewrite no smaller, so that another would be in vain.
  absl::flat_hash_set<uint64_t> stuck_tables;
};

struct Plan {
  std::optional<CompactionJob> job;
  // Set when work is due but no job can run.
  std::string blocker;
};

// Chooses the compaction to run now, if any. A pure function.
//
// Bytes become due halfway to `options.after`: earlier would rewrite data that is about to die,
// later would leave no time for the work. While more is due than the promise can spare, the job
// that frees most for what it writes is chosen. Otherwise only jobs that cost next to nothing are,
// and then merges of small tables.
Plan PlanReclaim(const Census& census, const PlanInputs& inputs);

}  // namespace ebbkv::storage
