#pragma once

#include <atomic>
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
#include "kv/relay.h"
#include "kv/wal_log.h"
#include "storage/reclaimer.h"
#include "storage/store.h"

namespace ebbkv::kv {

// A store and its upkeep. While it runs alone it has one region; as a member of a cluster, it hands
// its requests and the writing of its store to others. Thread-safe.
class Node {
 public:
  enum class Role : uint8_t {
    kAlone,  // It refuses the directory of a member.
    kAsStored,
    kMember,  // The directory is a member's, or is to become one.
  };

  // InvalidArgument for those that Open() would refuse.
  static absl::Status CheckOptions(const Options& options);
  // Does no upkeep until StartUpkeep(). `env`, which tests use to inject faults, must outlive it.
  static absl::StatusOr<std::unique_ptr<Node>> Open(const std::string& path, const Options& options,
                                                    rocksdb::Env* env = nullptr,
                                                    Role role = Role::kAlone);
  // Syncs what has been written. Every request must have been answered.
  ~Node();

  // Starts the threads that reclaim, sync once a second, and log problems as they come and go.
  void StartUpkeep();
  // Runs all reclaim that is due, on this thread. Not for use after StartUpkeep().
  void Reclaim();
  // Makes all that is dead `by` then due at once. In a cluster, raise the floors to that first.
  void HurryReclaim(Time by) { reclaimer_.Hurry(by); }

  // Ends its running alone, if it does: nothing of the node's writes to the store after this.
  // Requests go to `cluster`, which has to stay for as long as they come.
  void HandOver(Gateway& cluster);
  bool alone() const { return alone_; }

  // Where requests go.
  Gateway& keys() { return relay_; }
  // Serves nothing unless it is alone.
  Region& region() { return region_; }
  TimeKeeper& time() { return time_; }
  storage::Store& store() { return *store_; }
  const Options& options() const { return options_; }

  Time Now() { return time_.Now(); }
  // Deadlines up to this have passed. In a standby it is before Now().
  Time JudgedAt();
  // Brings the floor up to Now(), and waits for that. In a cluster, leaders see to their own.
  absl::Status RaiseFloorNow();

  bool AwaitsTime() { return time_.IsWaitingToBeTold(); }

  Stats GetStats();
  absl::StatusOr<storage::Estimate> TakeEstimate() { return reclaimer_.TakeEstimate(Now()); }
  bool WouldGainBy(Stamp safe_point) { return reclaimer_.WouldGainBy(safe_point); }
  // From the last GetStats(), which upkeep calls every second. Never waits for the disk.
  Usage RecentUsage() const;
  // Follows a forward step of the wall clock that was held back. Keys that it passes are gone.
  absl::Status AcceptClock();

 private:
  Node(std::unique_ptr<storage::Store> store, const Options& options, bool alone);

  void RunDueJobs();
  void LogProblems();

  const Options options_;
  const std::unique_ptr<storage::Store> store_;
  std::atomic<bool> alone_;
  TimeKeeper time_;
  WalLog log_;
  ScanThreads scan_threads_;
  Region region_;
  Relay relay_{region_};
  storage::Reclaimer reclaimer_;
  std::vector<Problem> logged_problems_;
  mutable absl::Mutex mutex_;
  Usage recent_usage_ ABSL_GUARDED_BY(mutex_);
  std::vector<std::unique_ptr<PeriodicThread>> upkeep_;
};

}  // namespace ebbkv::kv
