#include "cluster/changes.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "ebbkv/options.h"

namespace ebbkv::cluster {
namespace {

using pb::Change;

absl::Status Require(bool holds, const pb::Region& region, const auto&... complaint) {
  if (holds) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat("region ", region.id(), " ", complaint...));
}

absl::Status CheckRole(const pb::Region& region, const Change& change, NodeId node) {
  const pb::Peer* peer = PeerOn(region, node);
  if (change.has_add_learner()) {
    return Require(peer == nullptr, region, "is on node ", node, " already; choose another");
  }
  if (peer == nullptr) return Require(false, region, "is not on node ", node, "; check the id");
  if (change.has_promote()) {
    return Require(peer->learner(), region, "has a vote on node ", node, " already");
  }
  // A voter that left at once could be needed for a majority by those who have yet to hear of it.
  if (change.has_remove()) {
    return Require(peer->learner(), region, "has a vote on node ", node, "; demote it first");
  }
  if (peer->learner()) return Require(false, region, "has no vote on node ", node, " to take");
  return Require(std::ranges::count(region.peers(), false, &pb::Peer::learner) > 1, region,
                 "has no other voter; add one first");
}

absl::Status CheckSplit(const pb::Region& region, const Change::Split& split) {
  if (!Contains(region, split.key()) || split.key() == region.start()) {
    return Require(false, region, "does not have that key after its start; look the key up again");
  }
  if (std::ssize(split.key()) > 2 * kMaxKeyBytes) {
    return Require(false, region, "cannot be split at a key that long; choose a shorter one");
  }
  return Require(split.new_region() > kFirstDataRegion && split.new_region() != region.id(), region,
                 "needs an unused id for its other half");
}

absl::Status CheckExpect(const pb::Region& left, const pb::Region& right) {
  if (left.end().empty() || left.end() != right.start()) {
    return Require(false, left, "does not end where region ", right.id(),
                   " starts; merge a region with its right neighbour");
  }
  const auto has_twin = [&](const pb::Peer& peer) {
    const pb::Peer* twin = PeerOn(right, peer.node());
    return twin != nullptr && !twin->learner() && !peer.learner();
  };
  return Require(
      left.peers_size() == right.peers_size() && std::ranges::all_of(left.peers(), has_twin), left,
      "and region ", right.id(),
      " differ in their nodes, or have learners; move them together first");
}

void ChangeRole(const Change& change, NodeId node, pb::Region& region) {
  auto& peers = *region.mutable_peers();
  const auto peer = std::ranges::find(peers, node, &pb::Peer::node);
  if (change.has_add_learner()) {
    pb::Peer& added = *peers.Add();
    added.set_id(region.conf_version());
    added.set_node(node);
    added.set_learner(true);
  } else if (change.has_remove()) {
    peers.erase(peer);
  } else {
    peer->set_learner(change.has_demote());
  }
}

}  // namespace

std::optional<NodeId> NodeOf(const Change& change) {
  if (change.has_add_learner()) return change.add_learner();
  if (change.has_promote()) return change.promote();
  if (change.has_demote()) return change.demote();
  if (change.has_remove()) return change.remove();
  return std::nullopt;
}

absl::Status CheckChange(const pb::Shape& shape, const Change& change) {
  const pb::Region& region = shape.region();
  if (change.has_absorb() || change.has_release()) {
    return Require(shape.has_expecting(), region, "expects no neighbour");
  }
  if (shape.has_expecting() || IsFrozen(shape)) {
    return Require(false, region, "is in a merge; try again when that is over");
  }
  if (const auto node = NodeOf(change)) return CheckRole(region, change, *node);
  if (change.has_split()) return CheckSplit(region, change.split());
  if (change.has_expect()) return CheckExpect(region, change.expect());
  return Require(change.has_freeze() && SameEpoch(region, change.freeze().expected()), region,
                 "has changed since the merge began");
}

std::optional<pb::Region> ApplyChange(const Change& change, pb::Shape& shape) {
  pb::Region& region = *shape.mutable_region();
  if (change.has_split()) {
    region.set_version(region.version() + 1);
    pb::Region right = region;
    right.set_id(change.split().new_region());
    right.set_start(change.split().key());
    region.set_end(change.split().key());
    return right;
  }
  if (change.has_freeze()) {
    shape.set_frozen_for(change.freeze().left_version());
  } else if (change.has_absorb()) {
    region.set_version(std::max(region.version(), shape.expecting().version()) + 1);
    region.set_end(shape.expecting().end());
    shape.clear_expecting();
  } else {
    region.set_conf_version(region.conf_version() + 1);
    if (const auto node = NodeOf(change)) ChangeRole(change, *node, region);
    if (change.has_expect()) *shape.mutable_expecting() = change.expect();
    if (change.has_release()) shape.clear_expecting();
  }
  return std::nullopt;
}

}  // namespace ebbkv::cluster
