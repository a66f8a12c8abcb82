#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "ebbkv/clock.h"

// What the scheduler reads and what it answers. All plain values.
namespace ebbkv::placement {

using NodeId = uint64_t;
using RegionId = uint64_t;
inline constexpr NodeId kNoNode = 0;

// Where a node runs, widest level first. A name counts only within the level above it. Nodes that
// leave out a region or a zone share one; a node that leaves out its host has one to itself.
struct Labels {
  std::string region{};
  std::string zone{};
  std::string host{};
};

// What the operator has asked of a node.
enum class Intent { kServe, kDrain, kRemove };

enum class NodeState { kUp, kDown, kOffline, kTombstone };

struct Node {
  NodeId id = kNoNode;
  Labels labels{};
  int64_t capacity_bytes = 0;  // Zero until it has reported, and till then it is given nothing.
  int64_t free_bytes = 0;
  // A new placement leader counts from when it began to listen.
  Millis silent_for{0};
  Intent intent = Intent::kServe;
  bool retiring =
      false;  // It is about to stop for a moment, so it keeps its replicas but leads none.
};

enum class Action {
  kAddLearner,
  kPromote,         // A learner that has caught up.
  kDemote,          // A voter other than the leader.
  kRemove,          // A learner.
  kTransferLeader,  // To a voter that has caught up.
  kSplitBySize,     // The leader picks the key that halves the bytes,
  kSplitByLoad,     // or the load.
  kMerge,           // Both regions have voters on just the same nodes, and no learners.
};

// One change to one region. It may fail or be lost. By the time it arrives it may be out of date,
// so the region's leader checks the conditions above again.
struct Step {
  RegionId region = 0;
  Action action = Action::kAddLearner;
  NodeId node = kNoNode;     // Not for a split or a merge.
  NodeId leaving = kNoNode;  // For kAddLearner: the new value of Region::leaving.
  RegionId right = 0;        // For kMerge: the neighbour that `region` absorbs.

  bool operator==(const Step&) const = default;
};

struct Replica {
  NodeId node = kNoNode;
  bool voter = true;
  bool caught_up = true;  // Needs no snapshot, and is near the end of the leader's log.
};

struct Region {
  RegionId id = 0;
  std::vector<Replica> replicas{};  // At most one on a node.
  NodeId leader = kNoNode;
  // Straight after a split these must be estimates for each half, or it is split again.
  int64_t bytes = 0;
  double load = 0;  // Requests a second, smoothed.
  Millis age{0};    // Since its last split or merge.

  // The voter that the newest replica is to replace. Each kAddLearner overwrites it, with kNoNode
  // too, and nothing need clear it. If it is lost, a move under way may be undone.
  NodeId leaving = kNoNode;
  // A step that was handed out, and has neither shown in these fields nor been given up. The region
  // gets no other, and the step counts against the limits of its nodes.
  std::optional<Step> sent{};
  bool changing = false;  // Some other change is under way, so it gets no step.

  bool is_placement = false;  // The placement group, which is never split or merged.
  bool indivisible = false;   // Its leader finds no key to split at.
  // The operator wants it to absorb its right neighbour, small or not. Clear it once it has.
  bool merge_requested = false;

  // Null if it has none there.
  const Replica* ReplicaOn(NodeId node) const;
};

struct ClusterState {
  std::vector<Node> nodes{};  // A replica on a node that is not listed counts as Down.
  // All of them, in key order. The placement group may stand anywhere; first, it is repaired first.
  std::vector<Region> regions{};
};

struct Policy {
  int replicas = 3;
  std::string leader_zone{};  // Leaders go to this zone, if one is named.

  // A node this silent counts towards no majority and is given nothing, but keeps its voters.
  Millis suspect_after = std::chrono::seconds(10);
  Millis down_after = std::chrono::minutes(5);

  int64_t region_bytes = int64_t{256} << 20;  // A larger region is split.
  int64_t merge_bytes = int64_t{32} << 20;    // One no larger joins a neighbour. Scale it alike.
  Millis merge_after = std::chrono::minutes(10);

  double hot_load = 1000;    // From here on a region is placed by its load.
  double split_load = 4000;  // From here on it is split. No less than `hot_load`.
  Millis split_load_after = std::chrono::seconds(30);

  // Two nodes that differ by no more than this share are in balance.
  double tolerance = 0.05;
  // The lesser of these stays free on each disk.
  double reserve_share = 0.1;
  int64_t max_reserve_bytes = int64_t{8} << 30;

  int max_snapshots = 4;     // That a node is sending, and likewise receiving.
  int max_quick_steps = 16;  // Splits, merges and changes of leader under way on a node.
};

// The operator's intent comes first: a silent node that is being drained is Offline.
NodeState StateOf(const Node& node, const Policy& policy);
bool Responds(const Node& node, const Policy& policy);
// The bytes that are to stay free on its disk.
int64_t ReserveOf(const Node& node, const Policy& policy);

// Before a merge the smaller region, given first, moves to the nodes of the other.
std::pair<const Region*, const Region*> MoverAndAnchor(const Region& left, const Region& right);

constexpr bool IsMajority(int part, int voters) { return 2 * part > voters; }

}  // namespace ebbkv::placement
