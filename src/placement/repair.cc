// The duties that decide which replicas a region has: finishing moves, and repair.

#include <algorithm>
#include <array>
#include <tuple>
#include <vector>

#include "placement/duties.h"

namespace ebbkv::placement {
namespace {

enum class Standing { kDead, kDraining, kUp };

Standing StandingOf(const NodeView& node) {
  if (node.up()) return Standing::kUp;
  return node.responds ? Standing::kDraining : Standing::kDead;
}

int CountVoters(const Region& region) {
  return static_cast<int>(std::ranges::count_if(region.replicas, &Replica::voter));
}

// The replica with the least claim is the one to go. Promoting and demoting both go by it, and a
// replica's role is no part of it, so neither can undo the other. `keepers` are the nodes compared.
auto Claim(Round& round, const Region& region, const NodeSet& keepers, const Replica& replica) {
  const NodeView& node = round.nodes()[replica.node];
  return std::tuple(StandingOf(node), Crowding(Without(keepers, &node)),
                    replica.node != region.leaving);
}

const Replica& WeakestVoter(Round& round, const Region& region, const NodeSet& keepers) {
  return *std::ranges::min_element(region.replicas, {}, [&](const Replica& replica) {
    return std::tuple(!replica.voter, Claim(round, region, keepers, replica),
                      round.nodes().IsLive(replica), replica.node == region.leader,
                      -round.nodes()[replica.node].Fill());
  });
}

bool CanSpare(Round& round, const Region& region, const Replica& voter) {
  NodeTable& nodes = round.nodes();
  if (!nodes.IsLive(voter)) return true;
  const auto live = static_cast<int>(std::ranges::count_if(
      region.replicas, [&](const Replica& other) { return other.voter && nodes.IsLive(other); }));
  const int voters = CountVoters(region);
  // One that could stay does so until it is clear what becomes of a voter that has gone quiet.
  return nodes[voter.node].up() ? live == voters : IsMajority(live - 1, voters - 1);
}

void Retire(Round& round, const Region& region, const Replica& voter) {
  if (!CanSpare(round, region, voter)) return;
  if (voter.node != region.leader) {
    round.Issue(region, {.action = Action::kDemote, .node = voter.node});
  } else if (const NodeView* successor = round.Successor(region)) {
    round.TryTransfer(region, *successor);
  }
}

bool IsWanted(Round& round, const Region& region, const Replica& learner) {
  NodeView& node = round.nodes()[learner.node];
  if (!node.usable() || (node.out_of_space && !learner.caught_up)) return false;
  const int voters = CountVoters(region);
  if (voters != round.policy().replicas) return voters < round.policy().replicas;
  NodeSet keepers = round.nodes().Keepers(region);
  keepers.push_back(&node);
  return Claim(round, region, keepers, WeakestVoter(round, region, keepers)) <
         Claim(round, region, keepers, learner);
}

void FinishMove(Round& round, const Region& region) {
  for (const Replica& replica : region.replicas) {
    if (replica.voter) continue;
    const bool wanted = IsWanted(round, region, replica);
    if (wanted && !replica.caught_up) continue;
    round.Issue(region,
                {.action = wanted ? Action::kPromote : Action::kRemove, .node = replica.node});
    return;
  }
  if (CountVoters(region) <= round.policy().replicas) return;
  const NodeSet keepers = round.nodes().Keepers(region);
  // If all are leaving, the leader has no one to hand over to, and so stays to the last.
  const auto follower = std::ranges::find_if(
      region.replicas, [&](const Replica& replica) { return replica.node != region.leader; });
  const Replica& weakest = WeakestVoter(round, region, keepers);
  Retire(round, region, keepers.empty() && weakest.node == region.leader ? *follower : weakest);
}

// With no node left to take its place, a voter goes only if the operator has said so. One that is
// merely Down stays: the region is no safer without it, and it may come back.
void Shrink(Round& round, const Region& region) {
  for (const Replica& voter : region.replicas) {
    const NodeState state = round.nodes()[voter.node].state;
    if (state != NodeState::kOffline && state != NodeState::kTombstone) continue;
    Retire(round, region, voter);
    if (!round.IsIdle(region)) return;
  }
}

void Repair(Round& round, const Region& region) {
  const NodeSet keepers = round.nodes().Keepers(region);
  if (std::ssize(keepers) >= round.wanted_voters()) {
    Shrink(round, region);
  } else if (round.CanSendSnapshot(region)) {
    if (const NodeView* to = round.targets().Find(region, keepers).node) {
      const bool full = CountVoters(region) == round.policy().replicas;
      round.BeginMove(region, full ? WeakestVoter(round, region, keepers).node : kNoNode, *to);
    }
  }
  // While it waits, a draining node can at least stop leading, and so stop being the only sender.
  if (round.IsIdle(region) && !round.nodes()[region.leader].up()) {
    if (const NodeView* successor = round.Successor(region)) round.TryTransfer(region, *successor);
  }
}

}  // namespace

void FinishMoves(Round& round) {
  for (const Region& region : round.regions()) {
    if (round.condition(region) == Condition::kMoving) FinishMove(round, region);
  }
}

void RepairRegions(Round& round) {
  std::array<std::vector<const Region*>, 3> by_worst_standing;
  for (const Region& region : round.regions()) {
    if (round.condition(region) != Condition::kDegraded) continue;
    Standing worst = Standing::kUp;
    for (const Replica& voter : region.replicas) {
      worst = std::min(worst, StandingOf(round.nodes()[voter.node]));
    }
    by_worst_standing[static_cast<size_t>(worst)].push_back(&region);
  }
  for (const auto& regions : by_worst_standing) {
    for (const Region* region : regions) Repair(round, *region);
  }
}

}  // namespace ebbkv::placement
