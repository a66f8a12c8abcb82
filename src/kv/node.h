#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "base/periodic_thread.h"
#include "base/time_keeper.h"
#include "ebbkv/options.h"
#include "ebbkv/stats.h"
#include "kv/region.h"
#include "kv/wal_log.h"
#include "storage/reclaimer.h"
#include "storage/store.h"

namespace ebbkv::kv {

// A node that runs alone: a store, its one region, and their upkeep. Thread-safe.
class Node {
 public:
  // Does no upkeep until StartUpkeep(). `env`, which tests use to inject faults, must outlive it.
  static absl::StatusOr<std::unique_ptr<Node>> Open(const std::string& path, const Options& options,
                                                    rocksdb::Env* env = nullptr);
  // Syncs what has been written. Every request must have been answered.
  ~Node();

  // Starts the threads that reclaim, sync once a second, and log problems as they come and go.
  void StartUpkeep();
  // Runs all reclaim that is due, on this thread. Not for use after StartUpkeep().
  void Reclaim();

  Region& region() { return region_; }
  storage::Store& store() { return *store_; }
  const Options& options() const { return options_; }

  Time Now() { return time_.Now(); }
  // Brings the floor up to Now(), and waits for that.
  absl::Status RaiseFloorNow();

  Stats GetStats();
  // From the last GetStats(), which upkeep calls every second. Never waits for the disk.
  Usage RecentUsage() const;
  // Follows a forward step of the wall clock that was held back. Keys that it passes are gone.
  absl::Status AcceptClock();

 private:
  Node(std::unique_ptr<storage::Store> store, const Options& options);

  void RunDueJobs();
  void LogProblems();

  const Options options_;
  const std::unique_ptr<storage::Store> store_;
  TimeKeeper time_;
  WalLog log_;
  ScanThreads scan_threads_;
  Region region_;
  storage::Reclaimer reclaimer_;
  std::vector<Problem> logged_problems_;
  mutable absl::Mutex mutex_;
  Usage recent_usage_ ABSL_GUARDED_BY(mutex_);
  std::vector<std::unique_ptr<PeriodicThread>> upkeep_;
};

}  // namespace ebbkv::kv
