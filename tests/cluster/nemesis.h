#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "cluster/sim_cluster.h"

namespace ebbkv::cluster {

// Makes the network, the nodes, the clocks and the regions of a simulation misbehave.
class Nemesis {
 public:
  static constexpr int kNodes = 4;
  // Regions are split at these, by KeyNumber().
  static constexpr int kKeys = 12;

  // It has to outlive what `sim` has yet to answer.
  explicit Nemesis(SimCluster& sim) : sim_(sim) {}

  // Call it before each step of the simulation.
  void Step();
  // Mends the network and the nodes.
  void Relent();

  bool DidEverything() const { return splits_ > 0 && merges_ > 0 && moves_ > 0 && crashes_ > 0; }
  std::string Summary() const;

 private:
  uint64_t Roll(uint64_t sides) { return sim_.random() % sides; }
  void Restore(NodeId id);
  void Harm();
  void Mislead(NodeId id);
  void Reshape();
  std::optional<pb::Change> NextMove(const pb::Region& region);

  SimCluster& sim_;
  NodeId spare_ = kNodes;
  NodeId liar_ = 1;
  Millis lie_{0};
  int splits_ = 0;
  int merges_ = 0;
  int moves_ = 0;
  int crashes_ = 0;
};

inline std::string KeyNumber(uint64_t number) { return {static_cast<char>('a' + number)}; }

// $EBBKV_SEEDS, or null.
const char* ChosenSeeds();
// Those, or else the usual ones.
std::vector<uint64_t> Seeds(const char* usual);

}  // namespace ebbkv::cluster
