// A region's load falls on its leader. Only hot regions are counted, and balancing never moves
// their leaders, so the two cannot push each other round in circles.

#include <algorithm>
#include <functional>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "placement/duties.h"

namespace ebbkv::placement {
namespace {

// Load is noisy, so a move has to gain more than balancing would ask.
constexpr double kLeastGain = 0.1;
// Each search reads all nodes, so a round makes only so many for the regions of one.
constexpr int kMaxSearches = 8;

bool Relieves(const Region& region, const NodeView& from, const NodeView& to) {
  return !to.hot_load_in_doubt && (to.preferred || !from.preferred) &&
         to.hot_load + region.load < from.hot_load * (1 - kLeastGain);
}

// The coolest node that could take the place of the leader's replica. Null if none would help.
const NodeView* FindCoolNode(Round& round, const Region& region, const NodeView& leader) {
  const NodeSet kept = Without(round.nodes().Keepers(region), &leader);
  const int64_t crowding = AddedCrowding(kept, leader);
  const NodeView* best = nullptr;
  for (const NodeView& node : round.nodes().all()) {
    if (!Relieves(region, leader, node) || !round.targets().CanReceive(node, region.bytes) ||
        region.ReplicaOn(node.id) != nullptr || AddedCrowding(kept, node) > crowding) {
      continue;
    }
    if (best == nullptr ||
        std::pair(node.hot_load, node.Fill()) < std::pair(best->hot_load, best->Fill())) {
      best = &node;
    }
  }
  return best;
}

}  // namespace

void MoveHotRegions(Round& round) {
  std::vector<const Region*> hot;
  for (const Region& region : round.regions()) {
    if (round.IsHot(region) && round.IsIdle(region)) hot.push_back(&region);
  }
  std::ranges::stable_sort(hot, std::greater(), &Region::load);

  absl::flat_hash_map<NodeId, int> searches;
  for (const Region* region : hot) {
    const NodeView& leader = round.nodes()[region->leader];
    // The second test spares a search for a region that not even an idle node would help.
    if (leader.hot_load_in_doubt || region->load >= leader.hot_load * (1 - kLeastGain)) continue;
    const NodeView* successor = round.Successor(*region);
    // PreferLeaderZone is about to move it anyway.
    if (successor != nullptr && successor->preferred && !leader.preferred) continue;

    if (successor != nullptr && Relieves(*region, leader, *successor)) {
      round.TryTransfer(*region, *successor);
    } else if (round.condition(*region) == Condition::kSettled && round.CanSendSnapshot(*region) &&
               ++searches[leader.id] <= kMaxSearches) {
      // When the old replica goes, the lead passes to the coolest voter.
      if (const NodeView* to = FindCoolNode(round, *region, leader)) {
        round.BeginMove(*region, leader.id, *to);
      }
    }
  }
}

}  // namespace ebbkv::placement
