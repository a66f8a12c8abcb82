#pragma once

#include <algorithm>
#include <set>
#include <string>
#include <vector>

#include "placement/model_cluster.h"
#include "placement/scheduler.h"
#include "support/basics.h"

namespace ebbkv::placement {

// A model cluster whose steps are often late and sometimes lost. A step that breaks a rule fails
// the test.
// NOLINTNEXTLINE(misc-multiple-inheritance): so that a story need not name the cluster each time.
class SchedulerFixture : public testing::Test, protected ModelCluster {
 protected:
  SchedulerFixture() : ModelCluster(/*seed=*/1, {.delay = 0.3, .failure = 0.1}) {}
  void TearDown() override { EXPECT_EQ(violation(), ""); }

  void AddNodes(int count, const Labels& labels = {}) {
    for (int i = 0; i < count; ++i) AddNode(labels);
  }
  // One node for each letter, in the zone of that name.
  void AddNodesInZones(const std::string& zones) {
    for (const char zone : zones) AddNode({.zone = std::string(1, zone)});
  }
  void AddRegions(int count, const std::vector<NodeId>& voters, int64_t bytes = 128 * kMiB,
                  double load = 0) {
    for (int i = 0; i < count; ++i) AddRegion(voters, bytes, load);
  }
  void KillFor(NodeId id, Millis silence) {
    Kill(id);
    node(id).silent_for = silence;
  }

  // What the scheduler would do now.
  std::vector<Step> Plan() {
    MeasureDisks();
    return Schedule(state, policy);
  }

  std::set<NodeId> NodesOf(size_t index) const {
    std::set<NodeId> nodes;
    for (const Replica& replica : state.regions[index].replicas) nodes.insert(replica.node);
    return nodes;
  }
  int64_t ReplicasOn(NodeId id) const {
    return std::ranges::count_if(state.regions,
                                 [&](const Region& region) { return region.ReplicaOn(id); });
  }
  int64_t LeadersOn(NodeId id) const {
    return std::ranges::count(state.regions, id, &Region::leader);
  }
};

}  // namespace ebbkv::placement
