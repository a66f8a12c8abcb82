#include "coordinator/registry.h"

#include <map>
#include <string>
#include <utility>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "placement/members.h"
#include "placement/region_map.h"

namespace ebbkv::coordinator {
namespace {

using placement::RosterKey;

// Each node talks to every other.
constexpr int kMaxNodes = 256;

absl::StatusOr<kv::Result> RunCommand(cluster::Tenure& tenure, kv::Command command) {
  kv::Request request{.commands = {std::move(command)}};
  kv::CallOn(tenure, request);
  if (kv::IsMisrouted(request.status)) {
    return absl::AbortedError("placement has just changed its leader; try again");
  }
  ABSL_RETURN_IF_ERROR(request.status);
  return std::move(request.results.front());
}

bool HaveSameLabels(const pb::Node& a, const pb::Node& b) {
  using Labels = std::map<std::string, std::string>;
  return Labels(a.labels().begin(), a.labels().end()) ==
         Labels(b.labels().begin(), b.labels().end());
}

}  // namespace

absl::StatusOr<Registry> Registry::Open(std::shared_ptr<cluster::Tenure> tenure,
                                        const pb::Roster& founding) {
  ABSL_ASSIGN_OR_RETURN(const kv::Result stored, RunCommand(*tenure, kv::Get{RosterKey()}));
  pb::Roster roster = founding;
  if (stored.found && !roster.ParseFromString(stored.value)) {
    return absl::DataLossError("the cluster's roster is damaged; restore the data directories");
  }
  return Registry(std::move(tenure), std::move(roster));
}

absl::Status Registry::Store(pb::Roster changed) {
  changed.set_revision(changed.revision() + 1);
  ABSL_RETURN_IF_ERROR(
      RunCommand(*tenure_, kv::Put{RosterKey(), changed.SerializeAsString()}).status());
  roster_ = std::move(changed);
  return absl::OkStatus();
}

absl::StatusOr<NodeId> Registry::Admit(pb::Node node) {
  int members = 0;
  const pb::Node* rival = nullptr;
  for (const pb::Node& member : roster_.nodes()) {
    if (placement::IsRemoved(member)) continue;
    if (member.identity() == node.identity()) return member.id();
    if (member.address() == node.address()) rival = &member;
    ++members;
  }
  if (rival != nullptr) {
    return absl::FailedPreconditionError(absl::StrCat(
        node.address(), " is the address of node ", rival->id(),
        ", whose data this directory lacks; start with that node's directory or, if its disk is "
        "lost, run `ebbkv node remove ",
        rival->id(), "` and then join again"));
  }
  if (members >= kMaxNodes) {
    return absl::ResourceExhaustedError(
        absl::StrCat("the cluster is at its limit of ", kMaxNodes, " nodes; remove one first"));
  }
  const NodeId id = roster_.nodes_size() + 1;
  node.set_id(id);
  node.clear_intent();
  pb::Roster changed = roster_;
  *changed.add_nodes() = std::move(node);
  ABSL_RETURN_IF_ERROR(Store(std::move(changed)));
  return id;
}

absl::Status Registry::UpdateWhereabouts(const pb::Node& node) {
  const pb::Node* listed = placement::NodeIn(roster_, node.id());
  if (listed == nullptr ||
      (listed->address() == node.address() && listed->http_address() == node.http_address() &&
       HaveSameLabels(*listed, node))) {
    return absl::OkStatus();
  }
  pb::Roster changed = roster_;
  pb::Node& entry = *changed.mutable_nodes(static_cast<int>(node.id() - 1)) = node;
  entry.set_intent(listed->intent());
  return Store(std::move(changed));
}

absl::Status Registry::SetIntent(NodeId id, pb::Node::Intent intent) {
  if (placement::NodeIn(roster_, id)->intent() == intent) return absl::OkStatus();
  pb::Roster changed = roster_;
  changed.mutable_nodes(static_cast<int>(id - 1))->set_intent(intent);
  return Store(std::move(changed));
}

absl::Status Registry::SetPlainBounds(bool plain) {
  if ((roster_.form_changes() % 2 == 1) == plain) return absl::OkStatus();
  pb::Roster changed = roster_;
  changed.set_form_changes(changed.form_changes() + 1);
  return Store(std::move(changed));
}

absl::StatusOr<RegionId> Registry::TakeRegionIds(int64_t count) {
  ABSL_ASSIGN_OR_RETURN(
      const kv::Result taken,
      RunCommand(*tenure_, kv::Increment{{kv::Keyspace::Metadata(), "regions"}, count}));
  return placement::RegionMap::kLastReservedId + taken.number - count + 1;
}

}  // namespace ebbkv::coordinator
