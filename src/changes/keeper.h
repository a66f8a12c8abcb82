#pragma once

#include <ebbkv_feed.pb.h>

#include <span>

#include "absl/status/status.h"
#include "absl/synchronization/mutex.h"
#include "kv/chronicle.h"
#include "storage/store.h"
#include "txn/courier.h"

namespace ebbkv::changes {

// Keeps one node's history within what its feeds need, and within their limits. Thread-safe.
class Keeper {
 public:
  // Both must outlive it.
  Keeper(txn::Courier& courier, const storage::Store& store) : courier_(courier), store_(store) {}

  // Gives up the feeds that are too far behind, and tells the regions the terms that they have
  // missed. With `trims`, they also delete the history that every feed has passed. It waits, but
  // does nothing unless this node has seen a feed.
  absl::Status Tend(std::span<const kv::LedRegion> led, bool trims);

  // As the last Tend() or Remember() found them.
  v1::FeedList recent() const;
  void Remember(v1::FeedList list);

 private:
  bool HasWork(std::span<const kv::LedRegion> led) const;
  // Empty unless it has to be given up.
  std::string Excess(const v1::Feed& feed, Time now) const;
  absl::Status GiveUpLaggards(v1::FeedList& list, Time now);

  txn::Courier& courier_;
  const storage::Store& store_;
  mutable absl::Mutex mutex_;
  v1::FeedList recent_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace ebbkv::changes
