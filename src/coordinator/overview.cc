#include "coordinator/overview.h"

#include <algorithm>
#include <string>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

namespace ebbkv::coordinator {
namespace {

using Shown = v1::Cluster::Node;

Shown::State StateOf(const pb::Node& node, bool up) {
  if (node.intent() == pb::Node::REMOVE) return Shown::TOMBSTONE;
  if (node.intent() == pb::Node::DRAIN) return Shown::OFFLINE;
  return up ? Shown::UP : Shown::DOWN;
}

void AddToNodes(const placement::Region& region, bool led, v1::Cluster& cluster) {
  for (Shown& node : *cluster.mutable_nodes()) {
    if (region.ReplicaOn(node.id()) == nullptr) continue;
    node.set_replicas(node.replicas() + 1);
    node.set_bytes(node.bytes() + region.bytes);
    node.set_leaders(node.leaders() + static_cast<int>(led && region.leader == node.id()));
  }
}

std::string Trouble(const v1::Cluster& cluster, bool complete, int leaderless,
                    int short_of_replicas, int wanted) {
  std::vector<std::string> faults;
  if (!complete) faults.emplace_back("some regions have yet to report");
  const auto count = [&](int regions, std::string_view fault) {
    if (regions == 0) return;
    faults.push_back(absl::StrCat(regions, " of ", cluster.region_count(),
                                  regions == 1 ? " regions has " : " regions have ", fault));
  };
  count(leaderless, "no leader");
  const auto nodes_in = [&](Shown::State state) {
    return std::ranges::count(cluster.nodes(), state, &Shown::state);
  };
  if (leaderless > 0 && nodes_in(Shown::DOWN) >= nodes_in(Shown::UP)) {
    faults.emplace_back("too few nodes are up to agree on the time after a restart");
  }
  count(short_of_replicas, absl::StrCat("under ", wanted, " replicas that are up to date"));
  if (faults.empty()) return "";
  std::vector<uint64_t> down;
  for (const Shown& node : cluster.nodes()) {
    if (node.state() == Shown::DOWN) down.push_back(node.id());
  }
  return absl::StrCat(absl::StrJoin(faults, ", and "), "; ",
                      down.empty()
                          ? "this mends itself if the nodes have free disk; see `ebbkv region list`"
                          : absl::StrCat("bring back node ", absl::StrJoin(down, " and "),
                                         ", or give it up with `ebbkv node remove`"));
}

// Placement acts on a region from `hot_load` on. People want to see one that stands out sooner.
double HotLoad(const std::vector<placement::Region>& regions, const placement::Policy& policy) {
  constexpr double kTimesTheMean = 4;
  double total = 0;
  for (const placement::Region& region : regions) total += region.load;
  const double mean = total / static_cast<double>(std::max<size_t>(regions.size(), 1));
  return std::clamp(kTimesTheMean * mean, policy.hot_load / 20, policy.hot_load);
}

}  // namespace

v1::Cluster Overview(const placement::Members& members, const pb::Roster& roster,
                     const std::vector<placement::Node>& nodes, const Ledger::Picture& picture,
                     const placement::Policy& policy, bool with_regions) {
  v1::Cluster cluster;
  cluster.set_id(members.cluster());
  cluster.set_placement_leader(members.self());
  cluster.set_region_count(std::ssize(picture.regions));
  absl::flat_hash_map<NodeId, bool> up;
  int serving = 0;
  for (const placement::Node& measured : nodes) {
    const pb::Node& node = *placement::NodeIn(roster, measured.id);
    up[node.id()] = !placement::IsRemoved(node) && members.IsUp(node.id());
    serving += static_cast<int>(node.intent() == pb::Node::SERVE);
    Shown& shown = *cluster.add_nodes();
    shown.set_id(node.id());
    shown.set_state(StateOf(node, up[node.id()]));
    shown.set_address(node.address());
    shown.set_http_address(node.http_address());
    *shown.mutable_labels() = node.labels();
    shown.set_silent_ms(up[node.id()] ? 0
                                      : std::max(members.SilentFor(node.id()), Millis(1)).count());
    shown.set_free_bytes(measured.free_bytes);
  }

  const int wanted = std::min(policy.replicas, serving);
  const double hot_load = HotLoad(picture.regions, policy);
  int leaderless = 0;
  int short_of_replicas = 0;
  for (size_t i = 0; i < picture.regions.size(); ++i) {
    const placement::Region& region = picture.regions[i];
    const pb::Sighting& sighting = picture.entries[i]->sighting;
    v1::Cluster::Region shown;
    int live = 0;
    int voters_up = 0;
    for (const placement::Replica& replica : region.replicas) {
      (replica.voter ? shown.mutable_voters() : shown.mutable_learners())->Add(replica.node);
      const bool keeps_up = up[replica.node] && replica.caught_up;
      if (!keeps_up) shown.add_lagging(replica.node);
      live += static_cast<int>(replica.voter && keeps_up);
      voters_up += static_cast<int>(replica.voter && up[replica.node]);
    }
    const bool led = picture.reported[i] && up[region.leader] &&
                     placement::IsMajority(voters_up, shown.voters_size());
    leaderless += static_cast<int>(!led);
    short_of_replicas += static_cast<int>(led && live < wanted);
    AddToNodes(region, led, cluster);
    if (!with_regions) continue;
    shown.set_id(region.id);
    shown.set_start(sighting.region().start());
    shown.set_end(sighting.region().end());
    shown.set_leader(led ? region.leader : 0);
    shown.set_bytes(region.bytes);
    shown.set_load(region.load);
    shown.set_hot(region.load >= hot_load);
    shown.set_term(sighting.term());
    shown.set_version(sighting.region().version());
    *cluster.add_regions() = std::move(shown);
  }
  cluster.set_trouble(Trouble(cluster, picture.complete, leaderless, short_of_replicas, wanted));
  cluster.set_leaderless_regions(leaderless);
  cluster.set_short_regions(short_of_replicas);
  return cluster;
}

v1::Cluster Recollection(const placement::Members& members, const cluster::Atlas& atlas,
                         const placement::Policy& policy, bool with_regions) {
  const auto roster = members.roster();
  std::vector<placement::Node> nodes;
  for (const pb::Node& node : roster->nodes()) nodes.push_back({node.id()});
  Ledger::Picture picture = Ledger().Draw(atlas.Since(0), Steady::now());
  picture.reported.assign(picture.regions.size(), true);
  v1::Cluster cluster = Overview(members, *roster, nodes, picture, policy, with_regions);
  cluster.set_placement_leader(0);
  cluster.set_answered_by(members.self());
  return cluster;
}

}  // namespace ebbkv::coordinator
