// Each step here narrows the gap between two nodes and never reverses it, so balancing ends.

#include <algorithm>
#include <limits>
#include <queue>
#include <utility>
#include <vector>

#include "placement/duties.h"

namespace ebbkv::placement {
namespace {

// While snapshots are under way, a node's turn ends after so many of its regions have failed to
// move. Mostly the nodes that could take them are busy, and the rest would fail too.
constexpr int kPatience = 32;

// A node that may have bytes to give away.
struct Source {
  NodeView* node = nullptr;
  std::vector<const Region*> regions{};
  size_t tried = 0;
};

bool IsFuller(double fill, double other, const Policy& policy) {
  return fill > other * (1 + policy.tolerance);
}

bool TryMove(Round& round, const Region& region, const NodeView& from) {
  if (round.condition(region) != Condition::kSettled || !round.CanSendSnapshot(region)) {
    return false;
  }
  if (region.leader == from.id && round.IsHot(region)) return false;
  const TargetFinder& targets = round.targets();
  const NodeSet voters = round.nodes().Keepers(region);
  const Target target = targets.Find(region, Without(voters, &from));
  if (target.node == nullptr || target.crowding > Crowding(voters)) return false;

  const NodeView& to = *target.node;
  const int64_t bytes = round.Weight(region);
  if (!IsFuller(from.Fill(), to.Fill(), round.policy()) || from.Fill(-bytes) < to.Fill(bytes)) {
    return false;
  }
  // If much emptier nodes are only busy, it waits for them, or these bytes would move twice.
  if (targets.Rank(to) > std::max(target.least_fill, (target.least_fill + from.Fill()) / 2)) {
    return false;
  }
  round.BeginMove(region, from.id, to);
  return true;
}

bool MoveOne(Round& round, Source& source, bool patient) {
  // Starting at a scattered place keeps a new node from being given one stretch of keys.
  const size_t count = source.regions.size();
  const uint64_t start = ((source.node->id << 32) + count) * 0x9e3779b97f4a7c15 >> 32;
  for (int failures = 0; source.tried < count && (patient || failures < kPatience); ++failures) {
    const Region& region = *source.regions[(start + source.tried++) % count];
    if (TryMove(round, region, *source.node)) return true;
  }
  return false;
}

// Indexed like the nodes. Those that are not too full have no regions listed.
std::vector<Source> ListSources(Round& round) {
  const std::span<NodeView> nodes = round.nodes().all();
  const double least = round.targets().LeastOpenFill();
  std::vector<Source> sources(nodes.size());
  bool any = false;
  for (size_t i = 0; i < nodes.size(); ++i) {
    if (nodes[i].capacity == 0 || !IsFuller(nodes[i].Fill(), least, round.policy())) continue;
    sources[i].node = &nodes[i];
    any = true;
  }
  if (!any) return {};
  for (const Region& region : round.regions()) {
    if (round.condition(region) != Condition::kSettled) continue;
    for (const Replica& replica : region.replicas) {
      Source& source = sources[&round.nodes()[replica.node] - nodes.data()];
      if (source.node != nullptr) source.regions.push_back(&region);
    }
  }
  return sources;
}

}  // namespace

void BalanceBytes(Round& round) {
  std::vector<Source> sources = ListSources(round);
  std::priority_queue<std::pair<double, Source*>> fullest;
  for (Source& source : sources) {
    if (!source.regions.empty()) fullest.emplace(source.node->Fill(), &source);
  }
  bool patient = std::ranges::none_of(round.nodes().all(),
                                      [](const NodeView& node) { return node.receiving > 0; });
  while (!fullest.empty()) {
    const auto [fill, source] = fullest.top();
    fullest.pop();
    if (!IsFuller(fill, round.targets().LeastOpenFill(), round.policy())) break;
    if (!MoveOne(round, *source, patient)) continue;
    patient = false;
    fullest.emplace(source->node->Fill(), source);
  }
}

void RelieveRetiringNodes(Round& round) {
  for (const Region& region : round.regions()) {
    if (round.condition(region) == Condition::kTaken) continue;
    if (!round.nodes()[region.leader].retiring) continue;
    if (const NodeView* successor = round.Successor(region)) round.TryTransfer(region, *successor);
  }
}

void PreferLeaderZone(Round& round) {
  if (round.policy().leader_zone.empty()) return;
  for (const Region& region : round.regions()) {
    if (!round.IsIdle(region) || round.nodes()[region.leader].preferred) continue;
    const NodeView* successor = round.Successor(region);
    if (successor != nullptr && successor->preferred) round.TryTransfer(region, *successor);
  }
}

void BalanceLeaders(Round& round) {
  const auto leads_more = [&](int leaders, int other) {
    return leaders - other >= 2 && IsFuller(leaders, other, round.policy());
  };
  int fewest = std::numeric_limits<int>::max();
  for (const NodeView& node : round.nodes().all()) {
    if (node.can_lead()) fewest = std::min(fewest, node.leaders);
  }
  for (const Region& region : round.regions()) {
    // A new leader of placement has to hear from every node again.
    if (!round.IsIdle(region) || round.IsHot(region) || region.is_placement) continue;
    const NodeView& leader = round.nodes()[region.leader];
    if (!leads_more(leader.leaders, fewest) || !round.CanStepQuickly(leader)) continue;
    const NodeView* successor = round.Successor(region);
    if (successor != nullptr && (successor->preferred || !leader.preferred) &&
        leads_more(leader.leaders, successor->leaders)) {
      round.TryTransfer(region, *successor);
    }
  }
}

}  // namespace ebbkv::placement
