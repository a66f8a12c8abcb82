#pragma once

#include <atomic>
#include <memory>
#include <span>
#include <vector>

#include "absl/synchronization/mutex.h"
#include "base/thread_pool.h"
#include "base/time_keeper.h"
#include "cluster/atlas.h"
#include "coordinator/local_regions.h"
#include "coordinator/peers.h"
#include "coordinator/transactions.h"
#include "kv/gateway.h"

namespace ebbkv::coordinator {

// Takes each request to the leader of its region, on this node or another. The regions of a batch
// work at the same time. Thread-safe.
//
// It tries again only what is known to have changed nothing. Beside the errors of kv::Request there
// are kv::Leaderless(), and Unknown: the write may or may not have happened.
class Router final : public kv::Gateway {
 public:
  // All four must outlive it.
  Router(TimeKeeper& time, const cluster::Atlas& atlas, const LocalRegions& local, Peers& peers);

  void Submit(std::span<kv::Request> batch, kv::Done done) override;
  void Traverse(kv::Traversal& traversal, kv::Finished done) override;

  Transactions& transactions() { return transactions_; }

  // What has not been sent, now and later, ends with Cancelled.
  void Stop() { stopped_ = true; }

 private:
  class Delivery;

  // Runs the task after a short pause, which it shares with the others that wait.
  void Later(absl::AnyInvocable<void()> task);

  TimeKeeper& time_;
  const cluster::Atlas& atlas_;
  const LocalRegions& local_;
  Peers& peers_;
  Transactions transactions_;
  std::atomic<bool> stopped_ = false;

  absl::Mutex mutex_;
  std::vector<absl::AnyInvocable<void()>> pausing_ ABSL_GUARDED_BY(mutex_);
  ThreadPool retries_{"ebbkv-retry", 1};
};

}  // namespace ebbkv::coordinator
