#pragma once

#include <chrono>
#include <cstdint>
#include <memory>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "base/key_range.h"
#include "base/periodic_thread.h"
#include "coordinator/coordinator.h"
#include "kv/node.h"
#include "storage/store_view.h"

namespace ebbkv::admin {

// The raw keys of regions that this node has led, each as they were at one moment. A view keeps
// tables on disk, so it ends when it has not been read for a while. Thread-safe.
class Views {
 public:
  static constexpr std::chrono::seconds kPatience{30};
  static constexpr size_t kMaxViews = 16;

  // Both must outlive them.
  Views(kv::Node& node, coordinator::Coordinator& coordinator)
      : node_(node), coordinator_(coordinator) {}

  // `places` are keys without their class, and an empty end is none. It has all the writes to them
  // that were acknowledged before, or have a stamp up to `timestamp`. Aborted unless this node
  // leads them all, in one region.
  absl::StatusOr<uint64_t> Open(const KeyRange& places, Stamp timestamp);
  // As StoreView::Walk(), over the keys that were live. NotFound if the view has ended.
  absl::Status Walk(uint64_t id, KeyRange& range, storage::Store::WalkVisitor visit);
  void Close(uint64_t id);

 private:
  using Steady = std::chrono::steady_clock;

  struct View {
    explicit View(const storage::Store& store) : records(store) {}

    absl::Mutex mutex;
    storage::StoreView records ABSL_GUARDED_BY(mutex);
    Time now;
    Steady::time_point read_at = Steady::now();  // Under the mutex of all views.
  };

  std::shared_ptr<View> Touch(uint64_t id);
  void CloseIdle();

  kv::Node& node_;
  coordinator::Coordinator& coordinator_;
  absl::Mutex mutex_;
  absl::flat_hash_map<uint64_t, std::shared_ptr<View>> views_ ABSL_GUARDED_BY(mutex_);
  PeriodicThread closer_{"ebbkv-views", kPatience / 6, [this] { CloseIdle(); }};
};

}  // namespace ebbkv::admin
