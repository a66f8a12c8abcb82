#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <set>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "placement/model_cluster.h"
#include "placement/scheduler.h"
#include "support/basics.h"

namespace ebbkv::placement {
namespace {

// Any labels, disks and policy, with regions of all sizes and loads, some in the middle of a move.
class RandomCluster : public ModelCluster {
 public:
  explicit RandomCluster(uint64_t seed) : ModelCluster(seed, {.delay = 0.2, .failure = 0.1}) {
    policy.replicas = Pick({1, 2, 3, 3, 3, 5});
    policy.leader_zone = Pick({"", "", "0"});
    policy.max_snapshots = Pick({1, 4});
    policy.down_after = 30s;
    policy.merge_after = 60s;
    const size_t label_regions = 1 + Below(2);
    const size_t zones = 1 + Below(4);
    for (size_t count = 1 + Below(10); count > 0; --count) {
      AddNode(
          {absl::StrCat(Below(label_regions)), absl::StrCat(Below(zones)), Pick({"", "h", "i"})},
          Pick({200, 200, 500}) * kGiB);
    }
    for (size_t count = 1 + Below(16); count > 0; --count) AddRandomRegion();
    state.regions[Below(state.regions.size())].is_placement = true;
  }

  void Disturb() {
    const NodeId id = 1 + Below(state.nodes.size());
    Region& region = state.regions[Below(state.regions.size())];
    switch (Below(10)) {
      case 0:
        Kill(id);
        break;
      case 1:
        Revive(id);
        break;
      case 2:
        node(id).intent = Pick({Intent::kServe, Intent::kDrain});
        break;
      case 3:
        FillDisk(id, Pick({0, 191, 199}) * kGiB);
        break;
      case 4:
        region.bytes = RandomBytes();
        region.load = RandomLoad();
        break;
      case 5:
        region.leaving = Below(state.nodes.size() + 1);
        break;
      case 6:
        region.merge_requested = true;
        break;
      default:
        break;
    }
  }

  // Leaves the drains, unless no node would serve.
  void Heal() {
    node(1).intent = Intent::kServe;
    for (NodeId id = 1; id <= state.nodes.size(); ++id) {
      Revive(id);
      FillDisk(id, 0);
    }
    Advance();
  }

 private:
  size_t Below(size_t bound) { return random() % bound; }
  template <typename T>
  T Pick(std::initializer_list<T> choices) {
    return choices.begin()[Below(choices.size())];
  }
  int64_t RandomBytes() { return Pick({0, 1, 20, 100, 150, 250, 600}) * kMiB; }
  double RandomLoad() { return Pick({0, 0, 0, 0, 300, 1200, 2500, 9000}); }

  void AddRandomRegion() {
    std::vector<NodeId> ids(state.nodes.size());
    std::ranges::iota(ids, 1);
    std::ranges::shuffle(ids, random);
    ids.resize(1 + Below(std::min<size_t>(ids.size(), 6)));
    const int64_t bytes = RandomBytes();
    Region& region = AddRegion(ids, bytes, RandomLoad());
    region.leaving = Below(state.nodes.size() + 1);
    for (Replica& replica : std::span(region.replicas).subspan(1)) {
      replica.voter = Below(5) > 0;
      replica.caught_up = Below(5) > 0;
    }
  }
};

void ExpectInOrder(RandomCluster& cluster, const Region& region) {
  std::set<std::string> all_places;
  for (const Node& node : cluster.state.nodes) {
    if (node.intent == Intent::kServe) all_places.insert(node.labels.region);
  }
  std::set<std::string> places;
  bool has_preferred = false;
  for (const Replica& replica : region.replicas) {
    const Node& node = cluster.node(replica.node);
    EXPECT_TRUE(replica.voter);
    EXPECT_EQ(node.intent, Intent::kServe);
    places.insert(node.labels.region);
    has_preferred |= node.labels.zone == cluster.policy.leader_zone;
  }
  const auto serving = std::ranges::count(cluster.state.nodes, Intent::kServe, &Node::intent);
  EXPECT_EQ(std::ssize(region.replicas), std::min<int64_t>(cluster.policy.replicas, serving));
  EXPECT_EQ(places.size(), std::min(region.replicas.size(), all_places.size()));
  EXPECT_EQ(cluster.node(region.leader).labels.zone == cluster.policy.leader_zone, has_preferred);
  if (region.is_placement) return;
  EXPECT_LE(region.bytes, cluster.policy.region_bytes);
  EXPECT_LT(region.load, cluster.policy.split_load);
}

uint64_t SeedCount() {
  const char* count = std::getenv("EBBKV_SCHEDULER_SEEDS");  // NOLINT: there is one thread.
  return count == nullptr ? 60 : std::stoull(count);
}

TEST(ConvergenceTest, AnyClusterComesToRestWhenBrokenAndInOrderWhenHealed) {
  for (uint64_t seed = 1; seed <= SeedCount() && !HasFailure(); ++seed) {
    SCOPED_TRACE(absl::StrCat("seed ", seed));
    RandomCluster cluster(seed);
    for (int tick = 0; tick < 40; ++tick) {
      cluster.Disturb();
      cluster.Tick();
    }
    EXPECT_TRUE(cluster.Settle());
    cluster.Heal();
    EXPECT_TRUE(cluster.Settle());
    EXPECT_EQ(cluster.violation(), "");
    for (const Region& region : cluster.state.regions) ExpectInOrder(cluster, region);
  }
}

TEST(ConvergenceTest, EqualStatesGiveEqualSteps) {
  RandomCluster cluster(7);
  for (int tick = 0; tick < 50; ++tick) {
    cluster.Disturb();
    cluster.MeasureDisks();
    const ClusterState copy = cluster.state;
    ASSERT_EQ(cluster.Tick(), Schedule(copy, cluster.policy));
  }
}

TEST(ConvergenceTest, AnEmptyClusterNeedsNoSteps) { EXPECT_TRUE(Schedule({}, {}).empty()); }

TEST(ConvergenceTest, TheModelNoticesALostMajority) {
  ModelCluster cluster(1, {});
  for (int i = 0; i < 3; ++i) cluster.AddNode();
  cluster.AddRegion({1, 2, 3});
  cluster.node(2).silent_for = 1h;
  cluster.Send(std::vector<Step>{{1, Action::kDemote, 3}});
  EXPECT_THAT(cluster.violation(), testing::HasSubstr("no live majority"));
}

}  // namespace
}  // namespace ebbkv::placement
