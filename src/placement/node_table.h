#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/inlined_vector.h"
#include "placement/cluster_state.h"

namespace ebbkv::placement {

// A node as the scheduler sees it during one round.
struct NodeView {
  NodeId id = kNoNode;
  NodeState state = NodeState::kDown;
  bool responds = false;
  bool preferred = false;  // It is in the leaders' zone.
  bool retiring = false;
  bool out_of_space = false;
  std::array<int, 3> place{};  // Its region, zone and host, each numbered across the cluster.
  int64_t capacity = 0;

  // As they will be once the steps under way are done.
  int64_t room = 0;  // Free bytes beyond the reserve.
  int64_t bytes = 0;
  int leaders = 0;
  double hot_load = 0;  // Of the hot regions that it leads.

  int sending = 0;
  int receiving = 0;
  int quick_steps = 0;
  bool hot_load_in_doubt = false;  // A hot leader is on its way from it, or maybe to it.

  bool up() const { return state == NodeState::kUp; }
  bool usable() const { return up() && responds; }
  bool can_lead() const { return usable() && !retiring; }
  int zone() const { return place[1]; }
  // The share of its disk that its replicas would fill with `extra` bytes more.
  double Fill(int64_t extra = 0) const {
    return static_cast<double>(bytes + extra) / static_cast<double>(capacity > 0 ? capacity : 1);
  }
};

using NodeSet = absl::InlinedVector<NodeView*, 8>;

NodeSet Without(NodeSet nodes, const NodeView* node);

// How badly voters on these nodes are spread; less is better. It counts the pairs that share a
// region, then a zone, then a host, and last whether one of them is in the leaders' zone.
int64_t Crowding(const NodeSet& nodes);
// What `added` would add to that.
int64_t AddedCrowding(std::span<NodeView* const> nodes, const NodeView& added);
bool ShareHost(const NodeSet& nodes, const NodeView& other);

// The views of all nodes. They stay at their addresses.
class NodeTable {
 public:
  NodeTable(std::span<const Node> nodes, const Policy& policy);
  NodeTable(const NodeTable&) = delete;
  NodeTable& operator=(const NodeTable&) = delete;

  // Ids that are not listed share one view, of a node that is Down.
  NodeView& operator[](NodeId id) {
    const auto found = by_id_.find(id);
    return found == by_id_.end() ? unlisted_ : *found->second;
  }
  std::span<NodeView> all() { return views_; }

  // Whether the replica can be counted on for a majority.
  bool IsLive(const Replica& replica) {
    return replica.caught_up && (*this)[replica.node].responds;
  }
  // The nodes of the region's voters that are Up, which are those that it need not give up.
  NodeSet Keepers(const Region& region);

 private:
  std::vector<NodeView> views_;
  absl::flat_hash_map<NodeId, NodeView*> by_id_;
  NodeView unlisted_;
};

}  // namespace ebbkv::placement
