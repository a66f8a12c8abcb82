#pragma once

#include <ebbkv_cluster.pb.h>

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "absl/container/btree_map.h"
#include "absl/synchronization/mutex.h"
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

  std::optional<Listing> Locate(std::string_view stored_key) const;

  void List(Listing listing);
  void Remove(const pb::Region& region);

 private:
  mutable absl::Mutex mutex_;
  std::optional<Listing> placement_ ABSL_GUARDED_BY(mutex_);
  absl::btree_map<std::string, Listing> by_start_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace ebbkv::cluster
