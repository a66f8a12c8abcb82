#include "placement/operator_checks.h"

#include <algorithm>
#include <string>
#include <vector>

#include "absl/status/status_macros.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/units.h"
#include "placement/node_table.h"

namespace ebbkv::placement {
namespace {

// A region's voters, less one that is left out.
struct Voters {
  int all = 0;
  int live = 0;
  std::vector<NodeId> missing{};

  std::string Remedy() const {
    return absl::StrCat("bring back node ", absl::StrJoin(missing, " or "),
                        ", or wait for it to catch up");
  }
};

Voters CountVoters(NodeTable& nodes, const Region& region, NodeId left_out = kNoNode) {
  Voters voters;
  for (const Replica& replica : region.replicas) {
    if (!replica.voter || replica.node == left_out) continue;
    ++voters.all;
    if (nodes.IsLive(replica)) {
      ++voters.live;
    } else {
      voters.missing.push_back(replica.node);
    }
  }
  return voters;
}

absl::Status CheckListed(const ClusterState& state, NodeId id) {
  if (std::ranges::contains(state.nodes, id, &Node::id)) return absl::OkStatus();
  return absl::NotFoundError(absl::StrCat("there is no node ", id, "; see `ebbkv node list`"));
}

absl::StatusOr<const Region*> FindRegion(const ClusterState& state, RegionId id) {
  const auto found = std::ranges::find(state.regions, id, &Region::id);
  if (found != state.regions.end()) return &*found;
  return absl::NotFoundError(absl::StrCat("there is no region ", id, "; see `ebbkv region list`"));
}

absl::Status CheckMajority(NodeTable& nodes, const Region& region) {
  const Voters voters = CountVoters(nodes, region);
  if (IsMajority(voters.live, voters.all)) return absl::OkStatus();
  return absl::FailedPreconditionError(absl::StrCat("region ", region.id, " has no majority, with ",
                                                    voters.live, " of ", voters.all,
                                                    " voters live; ", voters.Remedy()));
}

absl::Status CheckReady(NodeTable& nodes, const Region& region) {
  ABSL_RETURN_IF_ERROR(CheckMajority(nodes, region));
  if (!nodes[region.leader].responds) {
    return absl::UnavailableError(
        absl::StrCat("region ", region.id, " has no leader; try again once it has elected one"));
  }
  if (region.changing || region.sent || !std::ranges::all_of(region.replicas, &Replica::voter)) {
    return absl::UnavailableError(
        absl::StrCat("region ", region.id, " is being changed; try again once that is done"));
  }
  return absl::OkStatus();
}

absl::Status CheckHoldsKeys(const Region& region) {
  if (!region.is_placement) return absl::OkStatus();
  return absl::FailedPreconditionError(
      absl::StrCat("region ", region.id,
                   " is the placement group, which is never split or merged; choose another"));
}

bool HasRoom(const NodeView& node, const Policy& policy) {
  return node.usable() && node.room >= policy.region_bytes;
}

// What the rest of the cluster offers to the replicas of a node that is drained.
struct Spare {
  int up = 0;
  int with_room = 0;
  int64_t room = 0;
};

// Returns the bytes that must be copied.
absl::StatusOr<int64_t> CheckCanLeave(NodeTable& nodes, const Policy& policy, const Region& region,
                                      NodeId id, const Spare& spare) {
  ABSL_RETURN_IF_ERROR(CheckMajority(nodes, region));
  const NodeSet kept = Without(nodes.Keepers(region), &nodes[id]);
  if (std::ssize(kept) < std::min(policy.replicas, spare.up)) {
    const auto has_room = [&](const NodeView* node) { return HasRoom(*node, policy); };
    if (spare.with_room > std::ranges::count_if(kept, has_room)) return region.bytes;
    return absl::ResourceExhaustedError(
        absl::StrCat("no node that responds has room for the replica of region ", region.id,
                     " on node ", id, "; add a node, bring one back, or free some disk"));
  }
  const Voters rest = CountVoters(nodes, region, id);
  if (IsMajority(rest.live, rest.all)) return 0;
  return absl::FailedPreconditionError(absl::StrCat("region ", region.id,
                                                    " would lose its majority without node ", id,
                                                    "; add a node, ", rest.Remedy()));
}

}  // namespace

absl::Status CheckDrain(const ClusterState& state, const Policy& policy, NodeId id) {
  ABSL_RETURN_IF_ERROR(CheckListed(state, id));
  NodeTable nodes(state.nodes, policy);
  if (nodes[id].state == NodeState::kTombstone) {
    return absl::FailedPreconditionError(
        absl::StrCat("node ", id, " has been removed; there is no need to drain it"));
  }
  Spare spare;
  for (const NodeView& node : nodes.all()) {
    if (node.id == id || !node.up()) continue;
    ++spare.up;
    if (!HasRoom(node, policy)) continue;
    ++spare.with_room;
    spare.room += node.room;
  }
  if (spare.up == 0) {
    return absl::FailedPreconditionError(absl::StrCat(
        "no node but node ", id, " is Up; add one with `ebbkv serve --join`, or bring one back"));
  }
  int64_t to_copy = 0;
  for (const Region& region : state.regions) {
    const Replica* replica = region.ReplicaOn(id);
    if (replica == nullptr || !replica->voter) continue;
    ABSL_ASSIGN_OR_RETURN(const int64_t bytes, CheckCanLeave(nodes, policy, region, id, spare));
    to_copy += bytes;
  }
  if (to_copy <= spare.room) return absl::OkStatus();
  return absl::ResourceExhaustedError(absl::StrCat(
      "node ", id, " has ", FormatBytes(to_copy), " to move, but the others have room ", "for ",
      FormatBytes(spare.room), "; add a node, or free some disk"));
}

absl::Status CheckRemove(const ClusterState& state, const Policy& policy, NodeId id) {
  ABSL_RETURN_IF_ERROR(CheckListed(state, id));
  NodeTable nodes(state.nodes, policy);
  for (const Region& region : state.regions) {
    const Replica* replica = region.ReplicaOn(id);
    if (replica == nullptr) continue;
    if (nodes[id].responds) {
      return absl::FailedPreconditionError(
          absl::StrCat("node ", id, " is running and holds a replica of region ", region.id,
                       "; run `ebbkv node drain ", id, "` and wait until it is empty"));
    }
    // It is not live, so this is the majority without it.
    if (replica->voter) ABSL_RETURN_IF_ERROR(CheckMajority(nodes, region));
  }
  return absl::OkStatus();
}

absl::Status CheckSplit(const ClusterState& state, const Policy& policy, RegionId id) {
  ABSL_ASSIGN_OR_RETURN(const Region* region, FindRegion(state, id));
  ABSL_RETURN_IF_ERROR(CheckHoldsKeys(*region));
  NodeTable nodes(state.nodes, policy);
  return CheckReady(nodes, *region);
}

absl::Status CheckMerge(const ClusterState& state, const Policy& policy, RegionId left_id) {
  ABSL_ASSIGN_OR_RETURN(const Region* left, FindRegion(state, left_id));
  ABSL_RETURN_IF_ERROR(CheckHoldsKeys(*left));
  const Region* end = state.regions.data() + state.regions.size();
  const Region* right = std::ranges::find(left + 1, end, false, &Region::is_placement);
  if (right == end) {
    return absl::FailedPreconditionError(absl::StrCat(
        "region ", left_id, " is the last, and has none to absorb; name the region before it"));
  }
  const std::string both = absl::StrCat("regions ", left_id, " and ", right->id);
  if (left->bytes + right->bytes > policy.region_bytes) {
    return absl::FailedPreconditionError(
        absl::StrCat(both, " hold ", FormatBytes(left->bytes + right->bytes),
                     ", and would be split again; raise --region-size first"));
  }
  if (left->load + right->load >= policy.hot_load) {
    return absl::FailedPreconditionError(
        absl::StrCat(both, " would make a hot region; try again when they are less busy"));
  }
  NodeTable nodes(state.nodes, policy);
  for (const Region* region : {left, right}) {
    ABSL_RETURN_IF_ERROR(CheckReady(nodes, *region));
    if (const Voters voters = CountVoters(nodes, *region); voters.live < voters.all) {
      return absl::UnavailableError(
          absl::StrCat("a merge needs every voter of region ", region->id, "; ", voters.Remedy()));
    }
  }
  const auto [mover, anchor] = MoverAndAnchor(*left, *right);
  for (const Replica& replica : anchor->replicas) {
    if (mover->ReplicaOn(replica.node) != nullptr || HasRoom(nodes[replica.node], policy)) continue;
    return absl::ResourceExhaustedError(
        absl::StrCat(both, " must meet on node ", replica.node,
                     ", which is nearly full or draining; free some disk, or let the drain end"));
  }
  return absl::OkStatus();
}

absl::Status CheckTransfer(const ClusterState& state, const Policy& policy, RegionId id,
                           NodeId to) {
  ABSL_ASSIGN_OR_RETURN(const Region* region, FindRegion(state, id));
  ABSL_RETURN_IF_ERROR(CheckListed(state, to));
  NodeTable nodes(state.nodes, policy);
  const Replica* replica = region->ReplicaOn(to);
  if (replica == nullptr || !replica->voter) {
    return absl::FailedPreconditionError(absl::StrCat("node ", to, " has no voter of region ", id,
                                                      "; `ebbkv region list` shows which do"));
  }
  if (region->leader == to && nodes[to].responds) return absl::OkStatus();
  if (!nodes[to].up()) {
    return absl::FailedPreconditionError(
        absl::StrCat("node ", to, " is not Up; choose a voter on a node that is"));
  }
  if (!nodes.IsLive(*replica)) {
    return absl::UnavailableError(absl::StrCat("node ", to, " is silent, or behind in region ", id,
                                               "; wait for it, or choose another voter"));
  }
  return CheckReady(nodes, *region);
}

}  // namespace ebbkv::placement
