#include <algorithm>
#include <tuple>

#include "placement/duties.h"

namespace ebbkv::placement {
namespace {

// No settled region can be less crowded than this. Since the levels nest, adding the best node each
// time gives the best set, and any worse set can be bettered by changing one node.
int64_t LeastCrowding(Round& round) {
  NodeSet chosen;
  while (std::ssize(chosen) < round.wanted_voters()) {
    NodeView* best = nullptr;
    for (NodeView& node : round.nodes().all()) {
      if (!node.up() || std::ranges::contains(chosen, &node)) continue;
      if (best == nullptr || AddedCrowding(chosen, node) < AddedCrowding(chosen, *best)) {
        best = &node;
      }
    }
    if (best == nullptr) break;
    chosen.push_back(best);
  }
  return Crowding(chosen);
}

void Spread(Round& round, const Region& region, const NodeSet& voters) {
  const NodeView* from = nullptr;
  Target best;
  for (const NodeView* voter : voters) {
    const Target target = round.targets().Find(region, Without(voters, voter));
    if (from == nullptr ||
        std::tuple(target.crowding, -voter->Fill()) < std::tuple(best.crowding, -from->Fill())) {
      from = voter;
      best = target;
    }
  }
  if (best.node != nullptr && best.crowding < Crowding(voters)) {
    round.BeginMove(region, from->id, *best.node);
  }
}

}  // namespace

void SpreadReplicas(Round& round) {
  const int64_t least = LeastCrowding(round);
  for (const Region& region : round.regions()) {
    if (round.condition(region) != Condition::kSettled) continue;
    const NodeSet voters = round.nodes().Keepers(region);
    if (Crowding(voters) > least && round.CanSendSnapshot(region)) Spread(round, region, voters);
  }
}

}  // namespace ebbkv::placement
