#pragma once

#include <cstdint>
#include <memory>

#include "absl/status/status_macros.h"
#include "absl/status/statusor.h"
#include "kv/node.h"
#include "placement/keyspaces.h"
#include "placement/region_map.h"
#include "placement/timestamp_oracle.h"

namespace ebbkv::placement {

// What TiKV's placement driver knows, for a node that runs alone. Thread-safe.
struct Placement {
  // Writes nothing, so it works on a full disk. `node` must outlive it.
  static absl::StatusOr<std::unique_ptr<Placement>> Open(kv::Node& node) {
    ABSL_ASSIGN_OR_RETURN(const uint64_t cluster_id, node.store().Identity());
    ABSL_ASSIGN_OR_RETURN(auto keyspaces, Keyspaces::Load(node.region()));
    return std::make_unique<Placement>(cluster_id, RegionMap::ForLoneNode(), std::move(keyspaces),
                                       node);
  }

  Placement(uint64_t cluster_id, RegionMap regions, std::unique_ptr<Keyspaces> keyspaces,
            kv::Node& node)
      : cluster_id(cluster_id),
        regions(std::move(regions)),
        keyspaces(std::move(keyspaces)),
        timestamps(node) {}

  const uint64_t cluster_id;
  const RegionMap regions;
  const std::unique_ptr<Keyspaces> keyspaces;
  TimestampOracle timestamps;
};

}  // namespace ebbkv::placement
