// What the operator asks of the driver.

#include <algorithm>
#include <utility>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "coordinator/driver.h"
#include "placement/operator_checks.h"

namespace ebbkv::coordinator {
namespace {

using placement::Action;

// Passes on what the region's leader has replied.
Respond Relay(Respond respond, RegionId made) {
  return [respond = std::move(respond), made](const pb::Reply& from_leader) mutable {
    pb::Reply reply = ReplyForTools(StatusOf(from_leader));
    reply.mutable_outcome()->set_region(made);
    respond(std::move(reply));
  };
}

}  // namespace

absl::Status Driver::Operate(const v1::Operation& operation, pb::Reply& reply, Respond& respond) {
  const View view = Look();
  const placement::Policy& policy = parts_.settings.policy;
  // The checks have to see every region, and every node that runs.
  const auto is_awaited = [&](const placement::Node& node) {
    return placement::Responds(node, policy) && node.capacity_bytes == 0;
  };
  if (!view.picture.complete || std::ranges::any_of(view.state.nodes, is_awaited)) {
    return absl::AbortedError("some regions or nodes have yet to report; try again");
  }
  switch (operation.kind_case()) {
    case v1::Operation::kDrainNode:
      ABSL_RETURN_IF_ERROR(placement::CheckDrain(view.state, policy, operation.drain_node()));
      return SetIntent(operation.drain_node(), pb::Node::DRAIN);
    case v1::Operation::kRemoveNode: {
      const NodeId id = operation.remove_node();
      const absl::Status allowed = placement::CheckRemove(view.state, policy, id);
      if (absl::IsFailedPrecondition(allowed) && !parts_.members.IsUp(id) &&
          parts_.members.SilentFor(id) < policy.suspect_after) {
        return absl::AbortedError(absl::StrCat("node ", id, " has only just gone; try again"));
      }
      return allowed.ok() ? SetIntent(id, pb::Node::REMOVE) : allowed;
    }
    case v1::Operation::kSplit:
      return Split(operation.split(), view, respond);
    case v1::Operation::kMergeRegion: {
      ABSL_RETURN_IF_ERROR(placement::CheckMerge(view.state, policy, operation.merge_region()));
      const size_t left = *view.picture.Find(operation.merge_region());
      const RegionId next = view.picture.regions[left + 1].id;
      if (operation.next_region() != 0 && operation.next_region() != next) {
        return absl::FailedPreconditionError("the regions have changed; see `ebbkv region list`");
      }
      reign_->ledger.RequestMerge(view.picture.entries[left]->region(), Steady::now());
      reply.mutable_outcome()->set_region(next);
      return absl::OkStatus();
    }
    case v1::Operation::kTransfer:
      return Transfer(operation.transfer(), view, respond);
    case v1::Operation::kHandOver:  // The node that is asked does that itself.
    case v1::Operation::KIND_NOT_SET:
      break;
  }
  return absl::UnimplementedError("the cluster does not know this operation; upgrade its nodes");
}

absl::Status Driver::Split(const v1::Operation::Split& split, const View& view, Respond& respond) {
  RegionId id = split.region();
  if (split.has_key()) {
    const auto holder = std::ranges::find_if(view.picture.entries, [&](const auto& entry) {
      return cluster::Contains(entry->region(), split.key());
    });
    const pb::Region& region = (*holder)->region();
    if (region.start() == split.key()) {
      return absl::AlreadyExistsError(
          absl::StrCat("region ", region.id(), " starts at that key already; choose another"));
    }
    if (id != 0 && id != region.id()) {
      return absl::InvalidArgumentError(absl::StrCat("that key is in region ", region.id(),
                                                     ", not ", id, "; split that region instead"));
    }
    id = region.id();
  }
  ABSL_RETURN_IF_ERROR(placement::CheckSplit(view.state, parts_.settings.policy, id));
  ABSL_ASSIGN_OR_RETURN(const RegionId made, reign_->registry.TakeRegionIds(1));
  pb::Order order;
  if (split.has_key()) {
    order.mutable_change()->mutable_split()->set_key(split.key());
    order.mutable_change()->mutable_split()->set_new_region(made);
  } else {
    order.mutable_halve()->set_new_region(made);
  }
  Send({id, Action::kSplitBySize}, view.picture.entries[*view.picture.Find(id)]->sighting,
       std::move(order), Relay(std::exchange(respond, nullptr), made));
  return absl::OkStatus();
}

absl::Status Driver::Transfer(const v1::Operation::Transfer& transfer, const View& view,
                              Respond& respond) {
  ABSL_RETURN_IF_ERROR(placement::CheckTransfer(view.state, parts_.settings.policy,
                                                transfer.region(), transfer.node()));
  reign_->ledger.Pin(transfer.region(), Steady::now());
  const pb::Sighting& region =
      view.picture.entries[*view.picture.Find(transfer.region())]->sighting;
  if (region.leader() == transfer.node()) return absl::OkStatus();
  pb::Order order;
  order.set_transfer_to(transfer.node());
  Send({transfer.region(), Action::kTransferLeader, transfer.node()}, region, std::move(order),
       Relay(std::exchange(respond, nullptr), 0));
  return absl::OkStatus();
}

}  // namespace ebbkv::coordinator
