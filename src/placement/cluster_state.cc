#include "placement/cluster_state.h"

#include <algorithm>

namespace ebbkv::placement {

const Replica* Region::ReplicaOn(NodeId node) const {
  const auto found = std::ranges::find(replicas, node, &Replica::node);
  return found == replicas.end() ? nullptr : &*found;
}

NodeState StateOf(const Node& node, const Policy& policy) {
  if (node.intent == Intent::kRemove) return NodeState::kTombstone;
  if (node.intent == Intent::kDrain) return NodeState::kOffline;
  return node.silent_for < policy.down_after ? NodeState::kUp : NodeState::kDown;
}

bool Responds(const Node& node, const Policy& policy) {
  return node.intent != Intent::kRemove &&
         node.silent_for < std::min(policy.suspect_after, policy.down_after);
}

int64_t ReserveOf(const Node& node, const Policy& policy) {
  const double share = static_cast<double>(node.capacity_bytes) * policy.reserve_share;
  return std::min(static_cast<int64_t>(share), policy.max_reserve_bytes);
}

std::pair<const Region*, const Region*> MoverAndAnchor(const Region& left, const Region& right) {
  return left.bytes < right.bytes ? std::pair(&left, &right) : std::pair(&right, &left);
}

}  // namespace ebbkv::placement
