#pragma once

#include <atomic>
#include <cstdint>
#include <optional>

#include "absl/functional/any_invocable.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "base/thread_pool.h"
#include "base/time.h"
#include "kv/node.h"

namespace ebbkv::placement {

// Hands out timestamps that rise, across crashes and clock steps too. Thread-safe.
//
// On a node alone it stores nothing. A timestamp is never from a later millisecond than the floor,
// which is synced and never goes back, and a new oracle starts above the floor. In a cluster,
// timestamps are taken through placement's log.
class TimestampOracle {
 public:
  static constexpr int64_t kMaxCount = (1 << Stamp::kCounterBits) - 1;
  // A timestamp is no older than this when it is handed out, unless a sync takes longer.
  static constexpr Millis kMaxLag{50};

  using Taken = absl::AnyInvocable<void(const absl::StatusOr<Stamp>& last)>;

  // `node` must outlive the oracle.
  explicit TimestampOracle(kv::Node& node);

  // Takes `count` timestamps in a row, all from one millisecond, and gives `done` the last, on any
  // thread. Does not wait. Callers bound the queue, by each having one request in it at most.
  void Take(int64_t count, Taken done);

  // False if `stamp` looks later than all that have been handed out. Only a new one can tell.
  bool MayHaveGiven(Stamp stamp);

 private:
  // Empty if the floor has to rise first.
  std::optional<Stamp> TakeUnderFloor(int64_t count, Time not_before);
  absl::StatusOr<Stamp> RaiseAndTake(int64_t count, Time not_before);
  void TakeFromCluster(int64_t count, Taken done);

  kv::Node& node_;
  absl::Mutex mutex_;
  Stamp last_ ABSL_GUARDED_BY(mutex_);
  std::atomic<Stamp> last_seen_;  // Of the cluster's.
  ThreadPool raiser_{"ebbkv-tso", 1};
};

}  // namespace ebbkv::placement
