#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <thread>
#include <vector>

#include "base/periodic_thread.h"
#include "base/thread_pool.h"
#include "kv/node.h"
#include "placement/placement.h"
#include "txn/collector.h"
#include "txn/courier.h"
#include "txn/history.h"
#include "txn/resolver.h"

namespace ebbkv::txn {

// What a reader can do about another transaction's lock.
enum class Passage : uint8_t {
  kBlocked,  // It may yet commit by the reader's snapshot.
  kPushed,   // It will not.
  kCleared,  // It has ended, and its locks in the region are gone.
};

// A node's part in TiKV's transactions, with the threads that it needs. Thread-safe.
class Service {
 public:
  // Gives the waits of the other nodes. It may wait, briefly.
  using GatherWaits = std::function<std::vector<Wait>()>;

  // Both must outlive it. Old versions are kept for `history`, unless a client asks otherwise.
  Service(kv::Node& node, placement::Placement& placement, Millis history = kDefaultHistory);
  // Every step must have been answered.
  ~Service();

  // Starts the threads that end waits and raise the safe point. Call it once at most.
  void StartUpkeep(GatherWaits gather);
  // Answers all that waits, and ends upkeep. Call it before the node's gateway goes.
  void Stop();

  // As Courier::Send(), but a CheckPrimary also finishes an async transaction that has expired.
  void Send(mvcc::Command step, Terms terms, Replied done);
  // For work that waits, such as that of the resolver and the collector. Callers bound the queue.
  void Defer(absl::AnyInvocable<void()> task) { workers_.Run(std::move(task)); }

  // Finishes the lock's transaction if its owner has gone, and ends none that lives. It waits.
  absl::StatusOr<Passage> Pass(const mvcc::Lock& lock, Stamp reader, const KeyRange& in_region);

  // As Collector::Advance(), and this node's store follows at once.
  absl::StatusOr<Ledger> AdvanceSafePoint(Stamp target);
  // Raises the safe point if that would let this node drop anything. It waits.
  absl::Status Collect();

  Stamp safe_point() const { return node_.store().safe_point(); }
  Courier& courier() { return courier_; }
  Resolver& resolver() { return resolver_; }
  Collector& collector() { return collector_; }

 private:
  bool HasLocks() const;
  void WatchWaits(const GatherWaits& gather);

  kv::Node& node_;
  const Millis history_;
  Courier courier_;
  Resolver resolver_{courier_};
  Collector collector_{courier_, resolver_};
  int failed_rounds_ = 0;  // In a row. Belongs to `collecting_`.
  ThreadPool workers_{"ebbkv-resolve", 4};
  std::jthread watching_;
  std::optional<PeriodicThread> collecting_;
};

}  // namespace ebbkv::txn
