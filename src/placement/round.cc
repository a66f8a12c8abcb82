#include "placement/round.h"

#include <tuple>

#include "absl/container/flat_hash_set.h"

namespace ebbkv::placement {

Round::Round(const ClusterState& state, const Policy& policy)
    : policy_(policy), regions_(state.regions), nodes_(state.nodes, policy) {
  const auto up = static_cast<int>(std::ranges::count_if(nodes_.all(), &NodeView::up));
  wanted_voters_ = std::max(1, std::min(policy.replicas, up));

  absl::flat_hash_set<RegionId> absorbed;
  int64_t total_bytes = 0;
  conditions_.reserve(regions_.size());
  for (const Region& region : regions_) {
    conditions_.push_back(Tally(region));
    total_bytes += Weight(region);
    if (region.changing || region.sent || absorbed.contains(region.id)) {
      conditions_.back() = Condition::kTaken;
    }
    if (!region.sent) continue;
    Expect(region, *region.sent);
    if (region.sent->action == Action::kMerge) absorbed.insert(region.sent->right);
  }
  targets_.emplace(nodes_, policy, total_bytes / std::max<int64_t>(1, std::ssize(regions_)));
}

Condition Round::Tally(const Region& region) {
  const bool has_extra = std::ssize(region.replicas) > policy_.replicas;
  const bool hot_leader_leaves = has_extra && region.leaving == region.leader && IsHot(region);
  int voters = 0;
  int live = 0;
  int up = 0;
  bool led = false;
  for (const Replica& replica : region.replicas) {
    NodeView& node = nodes_[replica.node];
    if (!has_extra || replica.node != region.leaving) node.bytes += Weight(region);
    if (hot_leader_leaves) node.hot_load_in_doubt = true;
    if (!replica.voter) {
      if (!replica.caught_up) ExpectSnapshot(region, node);
      continue;
    }
    ++voters;
    if (replica.caught_up && node.responds) ++live;
    if (node.up()) ++up;
    if (replica.node == region.leader) {
      led = node.responds;
      AddLeader(region, node, 1);
    }
  }
  if (!led || !IsMajority(live, voters)) return Condition::kTaken;
  if (has_extra || voters < std::ssize(region.replicas)) return Condition::kMoving;
  const bool whole = live == voters && up == voters && voters >= wanted_voters_;
  return whole ? Condition::kSettled : Condition::kDegraded;
}

void Round::Expect(const Region& region, const Step& step) {
  NodeView& leader = nodes_[region.leader];
  NodeView& node = nodes_[step.node];
  switch (step.action) {
    case Action::kAddLearner:
      if (region.ReplicaOn(step.node) != nullptr) break;  // Tally has seen it.
      ExpectSnapshot(region, node);
      node.bytes += Weight(region);
      nodes_[step.leaving].bytes -= Weight(region);
      if (step.leaving == region.leader && IsHot(region)) {
        leader.hot_load_in_doubt = node.hot_load_in_doubt = true;
      }
      break;
    case Action::kTransferLeader:
      AddLeader(region, leader, -1);
      AddLeader(region, node, 1);
      ++leader.quick_steps;
      ++node.quick_steps;
      break;
    case Action::kSplitBySize:
    case Action::kSplitByLoad:
    case Action::kMerge:
      ++leader.quick_steps;
      break;
    case Action::kPromote:
    case Action::kDemote:
    case Action::kRemove:
      break;
  }
}

void Round::ExpectSnapshot(const Region& region, NodeView& to) {
  ++nodes_[region.leader].sending;
  ++to.receiving;
  to.room -= region.bytes;
}

void Round::AddLeader(const Region& region, NodeView& node, int count) const {
  node.leaders += count;
  if (IsHot(region)) node.hot_load += count * region.load;
}

NodeView* Round::Successor(const Region& region) {
  const auto rank = [hot = IsHot(region)](const NodeView& node) {
    return std::tuple(!node.preferred, hot ? node.hot_load : 0, node.leaders);
  };
  NodeView* best = nullptr;
  for (const Replica& replica : region.replicas) {
    if (!replica.voter || !replica.caught_up || replica.node == region.leader) continue;
    NodeView& node = nodes_[replica.node];
    if (node.can_lead() && (best == nullptr || rank(node) < rank(*best))) best = &node;
  }
  return best;
}

bool Round::CanSendSnapshot(const Region& region) {
  return nodes_[region.leader].sending < policy_.max_snapshots;
}

void Round::Issue(const Region& region, Step step) {
  step.region = region.id;
  condition(region) = Condition::kTaken;
  Expect(region, step);
  if (step.action == Action::kAddLearner) targets_->Update(nodes_[step.node]);
  steps_.push_back(step);
}

void Round::BeginMove(const Region& region, NodeId from, const NodeView& to) {
  Issue(region, {.action = Action::kAddLearner, .node = to.id, .leaving = from});
}

void Round::TryTransfer(const Region& region, const NodeView& to) {
  if (!CanStepQuickly(to) || !CanStepQuickly(nodes_[region.leader])) return;
  Issue(region, {.action = Action::kTransferLeader, .node = to.id});
}

}  // namespace ebbkv::placement
