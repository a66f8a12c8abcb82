#pragma once

#include <ebbkv_cluster.pb.h>

#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "cluster/region.h"
#include "storage/store.h"

namespace ebbkv::cluster {

// What a node stores beside its data: its membership, and a record or a tombstone for each region
// that it has held. Not thread-safe.
class Catalog {
 public:
  // Changes to the data and the catalog that are to be applied as one.
  class Batch {
   public:
    void Put(const pb::Membership& membership);
    void Put(const pb::Record& record);
    void Put(const pb::Progress& progress);
    // Ends the replicas of `region` up to `peer`, because of `newer`. It leaves their data.
    void Bury(RegionId region, PeerId peer, const pb::Region& newer);
    void DeleteData(const pb::Region& region) { emptied_.push_back(region); }

    storage::Entry entry;

   private:
    friend class Catalog;

    std::vector<storage::MetaChange> changes_;
    std::vector<pb::Tombstone> tombstones_;
    std::vector<pb::Region> emptied_;
    bool sync_ = false;
  };

  struct Contents {
    pb::Membership membership;
    std::vector<pb::Record> records;
  };

  // For Bury(), where the region itself is no more.
  static constexpr PeerId kAllPeers = ~PeerId{0};

  // `store` must outlive the catalog.
  explicit Catalog(storage::Store& store) : store_(store) {}

  absl::StatusOr<Contents> Load();
  // A batch that changes more than data and progress is synced.
  absl::Status Apply(Batch batch);

  // Null unless that peer has been buried here.
  const pb::Tombstone* Grave(RegionId region, PeerId peer) const;

 private:
  absl::Status AddDeletes(const pb::Region& region, storage::Entry& entry) const;

  storage::Store& store_;
  absl::flat_hash_map<RegionId, pb::Tombstone> tombstones_;
};

}  // namespace ebbkv::cluster
