#pragma once

#include <cstdint>
#include <random>
#include <span>
#include <string>
#include <vector>

#include "placement/cluster_state.h"

namespace ebbkv::placement {

inline constexpr int64_t kMiB = int64_t{1} << 20;
inline constexpr int64_t kGiB = int64_t{1} << 30;

// Chances, each drawn at every tick.
struct Faults {
  double delay = 0;    // That a step, a snapshot or an election takes another tick.
  double failure = 0;  // That a step is lost.
};

// Stands in for the replica layer. It checks every step that it is sent, by rules that share no
// code with the scheduler, and carries it out. Callers may change `state` between ticks.
class ModelCluster {
 public:
  static constexpr Millis kTick = std::chrono::seconds(5);

  ModelCluster(uint64_t seed, Faults faults) : random(seed), faults_(faults) {}

  // Nodes are numbered from 1.
  NodeId AddNode(Labels labels = {}, int64_t capacity = 1000 * kGiB);
  // It follows the others in key order, is old enough to merge, and is led by the first voter.
  Region& AddRegion(const std::vector<NodeId>& voters, int64_t bytes = 128 * kMiB, double load = 0);
  Node& node(NodeId id) { return state.nodes[id - 1]; }

  // The state learns of a death only as the silence grows.
  void Kill(NodeId id) { machines_[id - 1].alive = false; }
  void Revive(NodeId id);
  // Takes that much of the disk for something else.
  void FillDisk(NodeId id, int64_t bytes) { machines_[id - 1].other_bytes = bytes; }

  // One tick is MeasureDisks, Schedule, Send and Advance. Returns the steps.
  std::vector<Step> Tick();
  void MeasureDisks();
  void Send(std::span<const Step> steps);
  void Advance(Millis time = kTick);

  // Ticks until no step comes even after a long wait. False if that takes over `max_ticks`.
  bool Settle(int max_ticks = 3000);
  // Whether a step, or a snapshot or election that can end, is under way.
  bool IsBusy() const;

  int64_t sent(Action action) const { return sent_[static_cast<size_t>(action)]; }
  int64_t total_sent() const;
  // The first step that broke a rule, and which. Empty if none has.
  const std::string& violation() const { return violation_; }

  ClusterState state;
  Policy policy;
  std::mt19937_64 random;

 private:
  struct Machine {
    bool alive = true;
    int64_t other_bytes = 0;
  };

  bool Happens(double chance);
  bool IsAlive(NodeId id) const { return id != kNoNode && machines_[id - 1].alive; }
  bool HasQuorum(const Region& region) const;
  void ElectAndCatchUp(Region& region);
  void Apply(size_t index, const Step& step);
  void SplitAndDropMerged();

  const Faults faults_;
  std::vector<Machine> machines_;
  std::vector<size_t> index_of_id_{0};  // Its size is the next region's id.
  std::vector<size_t> splitting_;
  bool merged_ = false;
  std::vector<int64_t> sent_ = std::vector<int64_t>(static_cast<size_t>(Action::kMerge) + 1);
  std::string violation_;
};

}  // namespace ebbkv::placement
