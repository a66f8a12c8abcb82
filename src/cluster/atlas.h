#pragma once

#include <ebbkv_cluster.pb.h>

#include <atomic>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/btree_map.h"
#include "absl/synchronization/mutex.h"
#include "base/key_range.h"
#include "cluster/region.h"

namespace ebbkv::cluster {

// The newest that a node has heard of each region of the cluster. It may be out of date, and have
// gaps; only a region's leader can say that it serves a key. Thread-safe.
class Atlas {
 public:
  struct Entry {
    const pb::Region& region() const { return sighting.region(); }

    pb::Sighting sighting;
    std::vector<KeyRange> ranges;  // Of stored keys.
    uint64_t revision;             // At which it last changed.
  };
  using Found = std::shared_ptr<const Entry>;
  // Is told of changes in order, and must not call the atlas.
  using Listener = std::function<void(const pb::Sighting&)>;

  explicit Atlas(Listener listener = [](const pb::Sighting&) {}) : listener_(std::move(listener)) {}

  // Takes what is newer in it, in whatever order sightings come. A leader is never forgotten, only
  // replaced.
  void Note(const pb::Sighting& sighting);

  // Rises with each change.
  uint64_t revision() const { return revision_; }
  // Those that have changed after that revision: placement's, and then the rest in key order.
  std::vector<Found> Since(uint64_t revision) const;

  // Null in a gap.
  Found Locate(std::string_view stored_key) const;
  // The part of `range`, from where a walk starts, that is in one region or one gap.
  KeyRange FirstPiece(KeyRange range, Direction direction) const;
  // Where the region or gap that holds the key starts, without the class.
  std::string StartOfPiece(std::string_view stored_key) const;

 private:
  using Regions = absl::btree_map<std::string, Found>;

  // The first that ends after `key`.
  Regions::const_iterator From(std::string_view key) const ABSL_SHARED_LOCKS_REQUIRED(mutex_);
  Found Enter(pb::Sighting sighting) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const Listener listener_;
  std::atomic<uint64_t> revision_ = 0;
  mutable absl::Mutex mutex_;
  Found placement_ ABSL_GUARDED_BY(mutex_);
  Regions by_start_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace ebbkv::cluster
