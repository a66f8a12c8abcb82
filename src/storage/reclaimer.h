#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "ebbkv/options.h"
#include "ebbkv/stats.h"
#include "storage/estimate.h"
#include "storage/reclaim_plan.h"
#include "storage/store.h"
#include "storage/table_set.h"

namespace ebbkv::storage {

// Keeps the reclaim promise for one store, and gets it going again after a full disk.
// It has no thread: one caller runs Step() regularly. The other calls are thread-safe.
class Reclaimer {
 public:
  // `raise_floor` brings the store's floor up to the present and waits for that.
  // `store` must outlive the reclaimer.
  Reclaimer(Store& store, const ReclaimOptions& options, std::function<absl::Status()> raise_floor);

  // How often Step() should be called.
  Millis period() const;
  // Runs one flush or compaction if any is due. True if it did, as more may be.
  bool Step(Time now);
  // Adapts the store to the free space. Call it regularly too, and on another thread than Step(),
  // which can be waiting behind a write that only this would let through.
  void TendDisk();
  // Makes the running Step(), and every later one, give up its compaction.
  void Cancel() { tables_.Cancel(); }
  // Makes the next steps drop all that is dead by `now`, even if reclaim is off. They keep to the
  // rate limit, and give up after a while of getting nowhere.
  void Hurry(Time now);

  absl::StatusOr<Estimate> TakeEstimate(Time now);
  // Whether some table has versions that this safe point would let go, and the present one does
  // not.
  bool WouldGainBy(Stamp safe_point);
  // Fills in usage, bytes written and reclaimed, the blocker, and any problem with the disk.
  absl::Status Report(Time now, Stats& stats);

 private:
  // Each returns whether it did work, or what keeps it from work that is due.
  absl::StatusOr<bool> FlushIfDue(Time now, bool disk_is_full, std::optional<Time> hurry);
  absl::StatusOr<bool> CompactIfDue(Time now, bool disk_is_full, std::optional<Time> hurry);
  absl::Status Run(const Census& census, const CompactionJob& job, Time now);

  Store& store_;
  const ReclaimOptions options_;
  const std::function<absl::Status()> raise_floor_;
  TableSet tables_;
  int64_t bytes_at_start_ = 0;
  std::atomic<int64_t> reclaimed_bytes_ = 0;

  Time rested_at_;  // When the rate limit allows the next job.
  absl::flat_hash_map<uint64_t, Time> stuck_until_;
  std::optional<Time> flushed_for_;  // The last hurry that a flush has served.

  absl::Mutex mutex_;
  std::string blocker_ ABSL_GUARDED_BY(mutex_);
  std::optional<Time> hurry_ ABSL_GUARDED_BY(mutex_);
  std::chrono::nanoseconds busy_ ABSL_GUARDED_BY(mutex_){0};
  ReclaimCost cost_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace ebbkv::storage
