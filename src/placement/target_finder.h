#pragma once

#include <cstdint>
#include <limits>
#include <map>
#include <set>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "placement/cluster_state.h"
#include "placement/node_table.h"

namespace ebbkv::placement {

struct Target {
  // The emptiest of the nodes that spread the region best and can receive a snapshot now. Null if
  // all of those are busy: waiting is cheaper than going to a worse place and moving again.
  NodeView* node = nullptr;
  int64_t crowding = std::numeric_limits<int64_t>::max();  // With a voter on such a node.
  double least_fill = 0;  // Among such nodes, busy or not, when the round began.
};

// Finds the node for a new replica, usually by looking at one or two in each zone.
class TargetFinder {
 public:
  // `policy` and the nodes must outlive it. Nodes are ranked by how full a region of
  // `typical_bytes` would leave them, so that a small empty disk does not always come first.
  TargetFinder(NodeTable& nodes, const Policy& policy, int64_t typical_bytes);

  // `kept` are the region's voters that stay.
  Target Find(const Region& region, const NodeSet& kept) const;
  // Call it when a node has been given a replica.
  void Update(NodeView& node);

  // Whether it responds, is Up, and has room for a region of this size and for a full one.
  bool Fits(const NodeView& node, int64_t bytes) const;
  bool CanReceive(const NodeView& node, int64_t bytes) const;
  double Rank(const NodeView& node) const { return node.Fill(typical_bytes_); }
  // The least fill of a node that is first in its zone to receive. Infinite if none can.
  double LeastOpenFill() const;

 private:
  // The address breaks ties in the order of ClusterState::nodes, since the views are in one array.
  using Entry = std::pair<double, NodeView*>;
  struct Zone {
    std::vector<Entry> with_room;  // Sorted.
    std::set<Entry> open;          // Those of them that can receive now.
  };

  bool Suits(const NodeView& node, const Region& region) const;

  const Policy& policy_;
  const int64_t typical_bytes_;
  std::map<int, Zone> zones_;
  absl::flat_hash_map<NodeId, double> open_ranks_;  // Finds a node's entry in `open`.
};

}  // namespace ebbkv::placement
