#include "placement/target_finder.h"

#include <algorithm>

namespace ebbkv::placement {

TargetFinder::TargetFinder(NodeTable& nodes, const Policy& policy, int64_t typical_bytes)
    : policy_(policy), typical_bytes_(typical_bytes) {
  for (NodeView& node : nodes.all()) {
    if (!Fits(node, 0)) continue;
    zones_[node.zone()].with_room.emplace_back(Rank(node), &node);
    Update(node);
  }
  for (auto& [number, zone] : zones_) std::ranges::sort(zone.with_room);
}

Target TargetFinder::Find(const Region& region, const NodeSet& kept) const {
  const int64_t base = Crowding(kept);
  Target target;
  double best_rank = 0;
  for (const auto& [number, zone] : zones_) {
    // Within a zone only the host makes a difference, so the first on a new host is the best.
    std::pair<int64_t, double> best{std::numeric_limits<int64_t>::max(), 0};
    for (const auto& [rank, node] : zone.with_room) {
      if (!Suits(*node, region)) continue;
      best = std::min(best, {base + AddedCrowding(kept, *node), rank});
      if (!ShareHost(kept, *node)) break;
    }
    const int64_t crowding = best.first;
    const double least_fill = best.second;
    if (crowding > target.crowding) continue;
    if (crowding < target.crowding) target = {.crowding = crowding, .least_fill = least_fill};
    target.least_fill = std::min(target.least_fill, least_fill);

    const auto open = std::ranges::find_if(zone.open, [&](const Entry& entry) {
      return Suits(*entry.second, region) && base + AddedCrowding(kept, *entry.second) == crowding;
    });
    if (open != zone.open.end() && (target.node == nullptr || open->first < best_rank)) {
      best_rank = open->first;
      target.node = open->second;
    }
  }
  return target;
}

void TargetFinder::Update(NodeView& node) {
  std::set<Entry>& open = zones_[node.zone()].open;
  double& rank = open_ranks_[node.id];
  open.erase({rank, &node});
  rank = Rank(node);
  if (CanReceive(node, 0)) open.emplace(rank, &node);
}

bool TargetFinder::Fits(const NodeView& node, int64_t bytes) const {
  return node.usable() && node.room >= std::max(bytes, policy_.region_bytes);
}

bool TargetFinder::CanReceive(const NodeView& node, int64_t bytes) const {
  return Fits(node, bytes) && node.receiving < policy_.max_snapshots;
}

double TargetFinder::LeastOpenFill() const {
  double least = std::numeric_limits<double>::infinity();
  for (const auto& [number, zone] : zones_) {
    if (!zone.open.empty()) least = std::min(least, zone.open.begin()->second->Fill());
  }
  return least;
}

bool TargetFinder::Suits(const NodeView& node, const Region& region) const {
  return Fits(node, region.bytes) && region.ReplicaOn(node.id) == nullptr;
}

}  // namespace ebbkv::placement
