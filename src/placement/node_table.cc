#include "placement/node_table.h"

#include <algorithm>
#include <map>
#include <string_view>
#include <utility>

namespace ebbkv::placement {
namespace {

// Far enough apart that no number of pairs at one level outweighs a pair at the level above.
constexpr std::array<int64_t, 3> kPairWeights = {int64_t{1} << 42, int64_t{1} << 22, 2};

// Numbers the places in the tree of labels.
class Places {
 public:
  std::array<int, 3> Of(const Labels& labels) {
    const int region = Child(0, labels.region);
    const int zone = Child(region, labels.zone);
    return {region, zone, labels.host.empty() ? ++last_ : Child(zone, labels.host)};
  }

 private:
  int Child(int parent, std::string_view name) {
    return numbers_.try_emplace({parent, name}, ++last_).first->second;
  }

  std::map<std::pair<int, std::string_view>, int> numbers_;
  int last_ = 0;
};

}  // namespace

NodeSet Without(NodeSet nodes, const NodeView* node) {
  nodes.erase(std::ranges::remove(nodes, node).begin(), nodes.end());
  return nodes;
}

int64_t Crowding(const NodeSet& nodes) {
  int64_t crowding = 0;
  for (size_t i = 0; i < nodes.size(); ++i) crowding += AddedCrowding({nodes.data(), i}, *nodes[i]);
  return crowding;
}

int64_t AddedCrowding(std::span<NodeView* const> nodes, const NodeView& added) {
  int64_t crowding = 0;
  bool first_preferred = added.preferred;
  for (const NodeView* node : nodes) {
    if (node->preferred) first_preferred = false;
    for (size_t level = 0; level < kPairWeights.size(); ++level) {
      if (node->place[level] == added.place[level]) crowding += kPairWeights[level];
    }
  }
  return first_preferred ? crowding - 1 : crowding;
}

bool ShareHost(const NodeSet& nodes, const NodeView& other) {
  return std::ranges::any_of(
      nodes, [&](const NodeView* node) { return node->place.back() == other.place.back(); });
}

NodeTable::NodeTable(std::span<const Node> nodes, const Policy& policy) {
  Places places;
  views_.reserve(nodes.size());
  for (const Node& node : nodes) {
    const int64_t reserve = ReserveOf(node, policy);
    views_.push_back({
        .id = node.id,
        .state = StateOf(node, policy),
        .responds = Responds(node, policy),
        .preferred = !policy.leader_zone.empty() && node.labels.zone == policy.leader_zone,
        .retiring = node.retiring,
        // Well past where it stops taking replicas, so that a move is not begun and undone in turn.
        .out_of_space = node.free_bytes < reserve / 2,
        .place = places.Of(node.labels),
        .capacity = node.capacity_bytes,
        .room = node.capacity_bytes > 0 ? node.free_bytes - reserve : 0,
    });
    by_id_[node.id] = &views_.back();
  }
}

NodeSet NodeTable::Keepers(const Region& region) {
  NodeSet keepers;
  for (const Replica& replica : region.replicas) {
    NodeView& node = (*this)[replica.node];
    if (replica.voter && node.up()) keepers.push_back(&node);
  }
  return keepers;
}

}  // namespace ebbkv::placement
