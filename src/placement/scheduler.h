#pragma once

#include <vector>

#include "placement/cluster_state.h"

// Decides where replicas and leaders go. These are pure functions: they remember nothing, so any
// placement leader can carry on from another. docs/scheduling.md gives the rules.
namespace ebbkv::placement {

// The steps to take now, at most one for a region, the more urgent duties first. Call it again as
// the state changes; a cluster that is left alone comes to need none. No step leaves a region
// without a majority of voters that respond and have caught up. Near-linear in the regions.
std::vector<Step> Schedule(const ClusterState& state, const Policy& policy);

// The Offline nodes that hold no replica and are being sent none, and so may become Tombstone.
std::vector<NodeId> DrainedNodes(const ClusterState& state, const Policy& policy);

}  // namespace ebbkv::placement
