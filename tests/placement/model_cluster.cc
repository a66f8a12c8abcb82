#include "placement/model_cluster.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "absl/strings/str_cat.h"
#include "placement/scheduler.h"
#include "placement/step_rules.h"

namespace ebbkv::placement {

NodeId ModelCluster::AddNode(Labels labels, int64_t capacity) {
  machines_.emplace_back();
  state.nodes.push_back({machines_.size(), std::move(labels), capacity, capacity});
  return machines_.size();
}

Region& ModelCluster::AddRegion(const std::vector<NodeId>& voters, int64_t bytes, double load) {
  Region region{.id = index_of_id_.size(),
                .leader = voters.front(),
                .bytes = bytes,
                .load = load,
                .age = std::chrono::hours(24)};
  region.replicas.reserve(voters.size() + 1);
  for (const NodeId id : voters) region.replicas.push_back({.node = id});
  index_of_id_.push_back(state.regions.size());
  return state.regions.emplace_back(std::move(region));
}

void ModelCluster::Revive(NodeId id) {
  if (IsAlive(id)) return;
  machines_[id - 1].alive = true;
  for (Region& region : state.regions) {
    for (Replica& replica : region.replicas) {
      if (replica.node == id) replica.caught_up = false;
    }
    if (region.leader == id) region.leader = kNoNode;
  }
}

std::vector<Step> ModelCluster::Tick() {
  MeasureDisks();
  std::vector<Step> steps = Schedule(state, policy);
  Send(steps);
  Advance();
  return steps;
}

void ModelCluster::MeasureDisks() {
  for (Node& each : state.nodes) {
    each.free_bytes = each.capacity_bytes - machines_[each.id - 1].other_bytes;
  }
  for (const Region& region : state.regions) {
    for (const Replica& replica : region.replicas) {
      if (replica.voter || replica.caught_up) node(replica.node).free_bytes -= region.bytes;
    }
  }
}

void ModelCluster::Send(std::span<const Step> steps) {
  std::vector<int> sending(state.nodes.size() + 1);
  std::vector<int> receiving(state.nodes.size() + 1);
  const auto count_snapshot = [&](const Region& region, NodeId to) {
    return std::max(++sending[region.leader], ++receiving[to]);
  };
  for (const Region& region : state.regions) {
    for (const Replica& replica : region.replicas) {
      if (!replica.voter && !replica.caught_up) count_snapshot(region, replica.node);
    }
    if (region.sent && region.sent->action == Action::kAddLearner) {
      count_snapshot(region, region.sent->node);
    }
  }
  for (const Step& step : steps) {
    const size_t index = index_of_id_[step.region];
    Region& region = state.regions[index];
    std::string_view why = WhyImpossible(state, index, step);
    if (why.empty()) why = WhyUnsafe(state, policy, index, step);
    if (step.action == Action::kAddLearner &&
        count_snapshot(region, step.node) > policy.max_snapshots) {
      why = "is a snapshot too many";
    }
    if (!why.empty() && violation_.empty()) {
      violation_ = absl::StrCat("action ", static_cast<int>(step.action), " for region ",
                                step.region, " on node ", step.node, " ", why);
    }
    region.sent = step;
    ++sent_[static_cast<size_t>(step.action)];
  }
}

void ModelCluster::Advance(Millis time) {
  for (Node& each : state.nodes) {
    each.silent_for = IsAlive(each.id) ? Millis(0) : each.silent_for + time;
  }
  for (size_t i = 0; i < state.regions.size(); ++i) {
    Region& region = state.regions[i];
    region.age += time;
    if (region.sent && !Happens(faults_.delay)) {
      const Step step = *std::exchange(region.sent, std::nullopt);
      if (IsAlive(region.leader) && HasQuorum(region) && !Happens(faults_.failure) &&
          WhyImpossible(state, i, step).empty()) {
        Apply(i, step);
      }
    }
    ElectAndCatchUp(region);
  }
  if (merged_ || !splitting_.empty()) SplitAndDropMerged();
}

bool ModelCluster::Settle(int max_ticks) {
  bool has_waited = false;
  for (int tick = 0; tick < max_ticks; ++tick) {
    const bool was_busy = IsBusy();
    if (!Tick().empty() || was_busy) {
      has_waited = false;
    } else if (std::exchange(has_waited, true)) {
      return true;
    } else {
      Advance(std::chrono::hours(24));
    }
  }
  return false;
}

bool ModelCluster::IsBusy() const {
  return std::ranges::any_of(state.regions, [&](const Region& region) {
    if (region.sent) return true;
    if (!IsAlive(region.leader)) return HasQuorum(region);
    return std::ranges::any_of(region.replicas, [&](const Replica& replica) {
      return !replica.caught_up && IsAlive(replica.node);
    });
  });
}

int64_t ModelCluster::total_sent() const { return std::reduce(sent_.begin(), sent_.end()); }

bool ModelCluster::Happens(double chance) {
  return chance > 0 && static_cast<double>(random() % 1000) < chance * 1000;
}

bool ModelCluster::HasQuorum(const Region& region) const {
  int margin = 0;
  for (const Replica& replica : region.replicas) {
    if (replica.voter) margin += IsAlive(replica.node) ? 1 : -1;
  }
  return margin > 0;
}

void ModelCluster::ElectAndCatchUp(Region& region) {
  if (!IsAlive(region.leader)) {
    if (!HasQuorum(region) || Happens(faults_.delay)) return;
    Replica& candidate = region.replicas[random() % region.replicas.size()];
    if (!candidate.voter || !IsAlive(candidate.node)) return;
    region.leader = candidate.node;
    candidate.caught_up = true;
  }
  for (Replica& replica : region.replicas) {
    if (!replica.caught_up && IsAlive(replica.node)) replica.caught_up = !Happens(faults_.delay);
  }
}

void ModelCluster::Apply(size_t index, const Step& step) {
  Region& region = state.regions[index];
  const auto replica = std::ranges::find(region.replicas, step.node, &Replica::node);
  switch (step.action) {
    case Action::kAddLearner:
      region.replicas.push_back({.node = step.node, .voter = false, .caught_up = false});
      region.leaving = step.leaving;
      break;
    case Action::kPromote:
    case Action::kDemote:
      replica->voter = step.action == Action::kPromote;
      break;
    case Action::kRemove:
      region.replicas.erase(replica);
      break;
    case Action::kTransferLeader:
      if (IsAlive(step.node)) region.leader = step.node;
      break;
    case Action::kSplitBySize:
    case Action::kSplitByLoad:
      region.bytes /= 2;
      region.load /= 2;
      region.age = Millis(0);
      splitting_.push_back(index);
      break;
    case Action::kMerge: {
      Region& right = state.regions[index_of_id_[step.right]];
      region.bytes += right.bytes;
      region.load += right.load;
      region.age = Millis(0);
      region.merge_requested = false;
      right.replicas.clear();
      merged_ = true;
      break;
    }
  }
}

void ModelCluster::SplitAndDropMerged() {
  std::vector<Region> regions;
  const auto keep = [&](Region region) {
    index_of_id_[region.id] = regions.size();
    regions.push_back(std::move(region));
  };
  for (size_t i = 0; i < state.regions.size(); ++i) {
    Region& region = state.regions[i];
    if (region.replicas.empty()) continue;
    if (std::ranges::binary_search(splitting_, i)) {
      keep(region);
      region.id = index_of_id_.size();
      index_of_id_.emplace_back();
    }
    keep(std::move(region));
  }
  state.regions = std::move(regions);
  splitting_.clear();
  merged_ = false;
}

}  // namespace ebbkv::placement
