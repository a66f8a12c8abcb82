#include "placement/step_rules.h"

#include <algorithm>

namespace ebbkv::placement {
namespace {

std::string_view Require(bool holds, std::string_view otherwise) { return holds ? "" : otherwise; }

bool HasVotersOf(const Region& region, const Region& other) {
  return std::ranges::all_of(other.replicas, [&](const Replica& replica) {
    return replica.voter && region.ReplicaOn(replica.node) != nullptr;
  });
}

std::string_view WhyNoMerge(const Region& left, const Region* right, const Step& step) {
  if (left.is_placement) return "merges the placement group";
  if (right == nullptr || right->id != step.right) return "merges with no right neighbour";
  if (right->sent || right->changing) return "absorbs a region that is being changed";
  return Require(HasVotersOf(left, *right) && HasVotersOf(*right, left),
                 "merges unaligned regions");
}

}  // namespace

const Region* RightOf(const ClusterState& state, size_t index) {
  while (++index < state.regions.size()) {
    if (!state.regions[index].is_placement) return &state.regions[index];
  }
  return nullptr;
}

std::string_view WhyImpossible(const ClusterState& state, size_t index, const Step& step) {
  const Region& region = state.regions[index];
  if (region.sent || region.changing) return "is a second change at once";
  const Replica* replica = region.ReplicaOn(step.node);
  const bool learner = replica != nullptr && !replica->voter;
  const bool follower = replica != nullptr && replica->voter && step.node != region.leader;
  switch (step.action) {
    case Action::kAddLearner:
      return Require(replica == nullptr, "adds a second replica to a node");
    case Action::kPromote:
      return Require(learner && replica->caught_up, "promotes no caught-up learner");
    case Action::kDemote:
      return Require(follower, "demotes no follower");
    case Action::kRemove:
      return Require(learner, "removes no learner");
    case Action::kTransferLeader:
      return Require(follower && replica->caught_up, "transfers to no caught-up follower");
    case Action::kSplitBySize:
    case Action::kSplitByLoad:
      return Require(!region.is_placement && !region.indivisible, "splits what cannot be split");
    case Action::kMerge:
      return WhyNoMerge(region, RightOf(state, index), step);
  }
  return "is unknown";
}

std::string_view WhyUnsafe(const ClusterState& state, const Policy& policy, size_t index,
                           const Step& step) {
  const Region& region = state.regions[index];
  int voters = 0;
  int live = 0;
  for (const Replica& replica : region.replicas) {
    const bool changes_role = replica.node == step.node &&
                              (step.action == Action::kPromote || step.action == Action::kDemote);
    if (replica.voter == changes_role) continue;
    ++voters;
    const Node& node = state.nodes[replica.node - 1];
    const bool heard = node.silent_for < policy.suspect_after && node.intent != Intent::kRemove;
    if (heard && replica.caught_up) ++live;
  }
  if (live <= voters / 2) return "leaves no live majority";

  if (step.action != Action::kAddLearner && step.action != Action::kPromote &&
      step.action != Action::kTransferLeader) {
    return "";
  }
  const Node& to = state.nodes[step.node - 1];
  if (to.silent_for >= policy.suspect_after || to.intent != Intent::kServe) {
    return "gives work to a node that is silent or leaving";
  }
  return Require(
      step.action != Action::kAddLearner || to.free_bytes - region.bytes >= ReserveOf(to, policy),
      "fills a disk");
}

}  // namespace ebbkv::placement
