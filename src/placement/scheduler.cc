#include "placement/scheduler.h"

#include <utility>

#include "absl/container/flat_hash_set.h"
#include "placement/duties.h"
#include "placement/round.h"

namespace ebbkv::placement {

std::vector<Step> Schedule(const ClusterState& state, const Policy& policy) {
  Round round(state, policy);
  RelieveRetiringNodes(round);
  FinishMoves(round);
  RepairRegions(round);
  SpreadReplicas(round);
  SplitRegions(round);
  MoveHotRegions(round);
  MergeRegions(round);
  PreferLeaderZone(round);
  BalanceBytes(round);
  BalanceLeaders(round);
  return std::move(round).TakeSteps();
}

std::vector<NodeId> DrainedNodes(const ClusterState& state, const Policy& policy) {
  absl::flat_hash_set<NodeId> in_use;
  for (const Region& region : state.regions) {
    for (const Replica& replica : region.replicas) in_use.insert(replica.node);
    if (region.sent) in_use.insert(region.sent->node);
  }
  std::vector<NodeId> drained;
  for (const Node& node : state.nodes) {
    if (StateOf(node, policy) == NodeState::kOffline && !in_use.contains(node.id)) {
      drained.push_back(node.id);
    }
  }
  return drained;
}

}  // namespace ebbkv::placement
