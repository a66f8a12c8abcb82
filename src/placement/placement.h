#pragma once

#include <cstdint>
#include <memory>

#include "absl/status/status_macros.h"
#include "absl/status/statusor.h"
#include "kv/node.h"
#include "placement/keyspaces.h"
#include "placement/members.h"
#include "placement/region_map.h"
#include "placement/timestamp_oracle.h"

namespace ebbkv::placement {

// What TiKV's placement driver knows, as this node has it. Thread-safe.
struct Placement {
  // Writes nothing, so it works on a full disk. For a member of a cluster it starts out empty.
  // `node` must outlive it.
  static absl::StatusOr<std::unique_ptr<Placement>> Open(kv::Node& node) {
    ABSL_ASSIGN_OR_RETURN(const uint64_t identity, node.store().Identity());
    auto placement = std::make_unique<Placement>(identity, node);
    if (node.alone()) {
      placement->regions.ShowLoneNode();
      ABSL_RETURN_IF_ERROR(placement->keyspaces.Reload());
    }
    return placement;
  }

  Placement(uint64_t identity, kv::Node& node)
      : identity(identity),
        members(node.alone() ? identity : 0),
        keyspaces(node),
        timestamps(node) {}

  const uint64_t identity;  // Of the data directory. A cluster has its founder's as its id.
  Members members;
  RegionMap regions;
  Keyspaces keyspaces;
  TimestampOracle timestamps;
};

}  // namespace ebbkv::placement
