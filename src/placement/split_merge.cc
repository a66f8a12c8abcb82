#include <algorithm>

#include "placement/duties.h"

namespace ebbkv::placement {
namespace {

// A merged region starts well short of every reason to split or move it.
bool ShouldMerge(const Region& left, const Region& right, const Policy& policy) {
  const int64_t bytes = left.bytes + right.bytes;
  const double load = left.load + right.load;
  if (left.merge_requested) return bytes <= policy.region_bytes && load < policy.hot_load;
  return !right.merge_requested && std::min(left.bytes, right.bytes) <= policy.merge_bytes &&
         bytes <= policy.region_bytes / 4 * 3 && load < policy.hot_load / 2 &&
         std::min(left.age, right.age) >= policy.merge_after;
}

// Whether `mover` can have a live replica wherever `anchor` has one, given time.
bool CanAlign(Round& round, const Region& mover, const Region& anchor) {
  return std::ranges::all_of(anchor.replicas, [&](const Replica& replica) {
    const NodeView& node = round.nodes()[replica.node];
    return mover.ReplicaOn(node.id) != nullptr ? node.usable()
                                               : round.targets().Fits(node, mover.bytes);
  });
}

// Moves one voter, and never so that the region is spread worse.
void Align(Round& round, const Region& mover, const Region& anchor) {
  if (!round.CanSendSnapshot(mover)) return;
  const NodeSet voters = round.nodes().Keepers(mover);
  for (const NodeView* to : round.nodes().Keepers(anchor)) {
    if (mover.ReplicaOn(to->id) != nullptr || !round.targets().CanReceive(*to, mover.bytes)) {
      continue;
    }
    for (const NodeView* from : voters) {
      if (anchor.ReplicaOn(from->id) != nullptr) continue;
      const NodeSet kept = Without(voters, from);
      if (AddedCrowding(kept, *to) > AddedCrowding(kept, *from)) continue;
      round.BeginMove(mover, from->id, *to);
      return;
    }
  }
}

// False if the two are no pair. That must not depend on the steps under way, or the pairs would
// change from round to round.
bool TryPair(Round& round, const Region& left, const Region& right) {
  if (!ShouldMerge(left, right, round.policy())) return false;
  const auto [mover, anchor] = MoverAndAnchor(left, right);
  if (!CanAlign(round, *mover, *anchor)) return false;

  bool settled = true;
  for (const Region* region : {&left, &right}) {
    Condition& condition = round.condition(*region);
    if (condition == Condition::kSettled) {
      condition = Condition::kPaired;
    } else {
      settled = false;
    }
  }
  if (!settled) return true;

  // Settled regions have equally many voters.
  const bool aligned = std::ranges::all_of(left.replicas, [&](const Replica& replica) {
    return right.ReplicaOn(replica.node) != nullptr;
  });
  if (!aligned) {
    Align(round, *mover, *anchor);
  } else if (round.CanStepQuickly(round.nodes()[left.leader])) {
    round.Issue(left, {.action = Action::kMerge, .right = right.id});
    round.condition(right) = Condition::kTaken;
  }
  return true;
}

}  // namespace

void SplitRegions(Round& round) {
  const Policy& policy = round.policy();
  const auto split_where = [&](Action action, const auto& should_split) {
    for (const Region& region : round.regions()) {
      if (should_split(region) && !region.is_placement && !region.indivisible &&
          round.IsIdle(region) && round.CanStepQuickly(round.nodes()[region.leader])) {
        round.Issue(region, {.action = action});
      }
    }
  };
  split_where(Action::kSplitBySize,
              [&](const Region& region) { return region.bytes > policy.region_bytes; });
  split_where(Action::kSplitByLoad, [&](const Region& region) {
    return region.load >= policy.split_load && region.age >= policy.split_load_after;
  });
}

void MergeRegions(Round& round) {
  const Region* left = nullptr;
  for (const Region& region : round.regions()) {
    if (region.is_placement) continue;
    left = left != nullptr && TryPair(round, *left, region) ? nullptr : &region;
  }
}

}  // namespace ebbkv::placement
