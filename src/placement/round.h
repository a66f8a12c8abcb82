#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "placement/cluster_state.h"
#include "placement/node_table.h"
#include "placement/target_finder.h"

namespace ebbkv::placement {

enum class Condition : uint8_t {
  kSettled,   // It has the voters that it should, all live and Up, and no learner.
  kPaired,    // Settled, but its replicas must stay for a merge.
  kDegraded,  // It lacks a voter, or one is not live or not Up.
  kMoving,    // It has a learner, or a voter too many.
  kTaken,     // It can take no step: it has one already, or no leader, or no live majority.
};

// One call of the scheduler: the steps chosen so far, and the nodes as those steps will leave them.
// Every Region passed in must be one of regions().
class Round {
 public:
  // Both must outlive it.
  Round(const ClusterState& state, const Policy& policy);

  const Policy& policy() const { return policy_; }
  std::span<const Region> regions() const { return regions_; }
  NodeTable& nodes() { return nodes_; }
  const TargetFinder& targets() const { return *targets_; }
  // As many as the policy asks for and the nodes that are Up allow.
  int wanted_voters() const { return wanted_voters_; }

  Condition& condition(const Region& region) { return conditions_[&region - regions_.data()]; }
  // Whether it may be split or change its leader.
  bool IsIdle(const Region& region) {
    return condition(region) != Condition::kMoving && condition(region) != Condition::kTaken;
  }
  bool IsHot(const Region& region) const { return region.load >= policy_.hot_load; }
  // Its bytes for balancing. An empty region counts a little, so that those spread too.
  int64_t Weight(const Region& region) const {
    return std::max(region.bytes, policy_.region_bytes / 256 + 1);
  }

  // The live voter on a node that can lead, other than the leader, that would best lead. Null if
  // none.
  NodeView* Successor(const Region& region);
  bool CanSendSnapshot(const Region& region);
  bool CanStepQuickly(const NodeView& node) const {
    return node.quick_steps < policy_.max_quick_steps;
  }

  // Adds a step, with no check. The region is then taken.
  void Issue(const Region& region, Step step);
  // Adds a learner on `to`, which is to replace the voter on `from`, if that is a node.
  void BeginMove(const Region& region, NodeId from, const NodeView& to);
  // Does nothing if either node is at its limit.
  void TryTransfer(const Region& region, const NodeView& to);

  std::vector<Step> TakeSteps() && { return std::move(steps_); }

 private:
  // Adds the region to its nodes' figures.
  Condition Tally(const Region& region);
  // Changes those figures as the step will.
  void Expect(const Region& region, const Step& step);
  void ExpectSnapshot(const Region& region, NodeView& to);
  void AddLeader(const Region& region, NodeView& node, int count) const;

  const Policy& policy_;
  const std::span<const Region> regions_;
  NodeTable nodes_;
  int wanted_voters_ = 0;
  std::vector<Condition> conditions_;
  std::optional<TargetFinder> targets_;
  std::vector<Step> steps_;
};

}  // namespace ebbkv::placement
