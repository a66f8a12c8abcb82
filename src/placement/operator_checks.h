#pragma once

#include "absl/status/status.h"
#include "placement/cluster_state.h"

// Whether an operator's command may go ahead. Pure functions, whose errors give cause and remedy:
//   NotFound            There is no such node or region.
//   Unavailable         Not now, but it may be soon.
//   ResourceExhausted   Disks are too full.
//   FailedPrecondition  It would lose a majority, or cannot be done.
namespace ebbkv::placement {

// For setting Intent::kDrain. It may leave fewer nodes than the policy has replicas.
absl::Status CheckDrain(const ClusterState& state, const Policy& policy, NodeId id);
// For setting Intent::kRemove, which is for good. The node must be empty, or else silent and needed
// for no majority; the scheduler then replaces its replicas at once.
absl::Status CheckRemove(const ClusterState& state, const Policy& policy, NodeId id);

// For sending a split.
absl::Status CheckSplit(const ClusterState& state, const Policy& policy, RegionId id);
// For setting Region::merge_requested. The scheduler then aligns the two, and merges them.
absl::Status CheckMerge(const ClusterState& state, const Policy& policy, RegionId left_id);
// For sending Action::kTransferLeader. OK if `to` leads already, when there is nothing to send.
absl::Status CheckTransfer(const ClusterState& state, const Policy& policy, RegionId id, NodeId to);

}  // namespace ebbkv::placement
