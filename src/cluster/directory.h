#pragma once

#include <ebbkv_cluster.pb.h>

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/btree_map.h"
#include "absl/synchronization/mutex.h"
#include "cluster/atlas.h"
#include "cluster/region.h"

namespace ebbkv::cluster {

class Tenure;

// Finds the replica on this node that holds a key. Thread-safe.
class Directory {
 public:
  struct Listing {
    std::shared_ptr<const pb::Region> region;
    NodeId leader = 0;               // As far as this node knows. 0 if it does not.
    std::shared_ptr<Tenure> tenure;  // Set if this node serves the region now.
  };

  // `atlas`, which must outlive the directory, is told all that is listed.
  explicit Directory(Atlas& atlas) : atlas_(atlas) {}

  std::optional<Listing> Locate(std::string_view stored_key) const;
  std::vector<RegionId> Overlapping(const pb::Region& region) const;
  // Those of clients' keys that have a tenure.
  std::vector<Listing> Served() const;

  void List(Listing listing, uint64_t term);
  void Remove(const pb::Region& region);

 private:
  Atlas& atlas_;
  mutable absl::Mutex mutex_;
  std::optional<Listing> placement_ ABSL_GUARDED_BY(mutex_);
  absl::btree_map<std::string, Listing> by_start_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace ebbkv::cluster
