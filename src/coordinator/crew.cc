#include "coordinator/crew.h"

#include <fstream>
#include <utility>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "coordinator/joining.h"

namespace ebbkv::coordinator {
namespace {

constexpr Millis kUpkeepPeriod{100};

}  // namespace

absl::Status HasBeenRemoved(NodeId node) {
  return absl::PermissionDeniedError(
      absl::StrCat("node ", node,
                   " has been removed from the cluster, and its data is of no more use; to add "
                   "this machine again, join with an empty directory"));
}

Crew::Crew(kv::Node& node, placement::Placement& placement, const Settings& settings,
           Grievances& grievances, Desk& desk)
    : node_(node),
      placement_(placement),
      settings_(settings),
      grievances_(grievances),
      desk_(desk),
      atlas_(std::bind_front(&Crew::Publish, this)),
      peers_(*this, members_, atlas_, settings.tls),
      router_(node.time(), atlas_, local_, peers_),
      liaison_(
          {node, placement, atlas_, local_, foreman_, peers_, std::bind_front(&Crew::Adopt, this)}),
      driver_({settings, node.options().log, members_, atlas_, local_, peers_,
               std::bind_front(&Crew::Adopt, this)}) {}

void Crew::Publish(const pb::Sighting& sighting) {
  if (sighting.region().id() == cluster::kPlacementRegion) {
    members_.set_leader(sighting.leader());
  } else {
    placement_.regions.Show(sighting);
  }
}

absl::Status Crew::Start(bool was_alone, absl::FunctionRef<pb::Node(const pb::Node&)> describe) {
  ABSL_ASSIGN_OR_RETURN(const auto stored, cluster::Catalog(node_.store()).Load());
  const pb::Membership& membership = stored.membership;
  const pb::Node* listed = placement::NodeIn(membership.roster(), membership.node());
  if (listed == nullptr || placement::IsRemoved(*listed)) return NoteRemoval(membership.node());
  self_ = describe(*listed);
  placement_.regions.SetFormChanges(membership.roster().form_changes());
  members_.Enter(membership);
  ABSL_ASSIGN_OR_RETURN(
      auto member,
      cluster::Member::Open(node_, peers_, atlas_, was_alone,
                            std::bind_front(&Transactions::Resolve, &router_.transactions())));
  local_.Attach(std::move(member));
  started_ = true;

  peers_.Tick();
  upkeep_.push_back(std::make_unique<PeriodicThread>("ebbkv-links", kUpkeepPeriod, [this] {
    peers_.Tick();
    driver_.Tick();
  }));
  upkeep_.push_back(std::make_unique<PeriodicThread>("ebbkv-report", kUpkeepPeriod, [this] {
    NoteFailure();
    liaison_.Report(self_);
  }));
  return absl::OkStatus();
}

void Crew::Stop() {
  if (started_) foreman_.Resign();
  router_.Stop();
  foreman_.Stop();
  if (started_) local_.member()->AskHost([](cluster::Host& host) { host.Stop(); });
  if (!upkeep_.empty()) upkeep_.front().reset();
  peers_.Stop();
  upkeep_.clear();
  router_.transactions().Drain();
}

void Crew::NoteFailure() {
  const absl::Status status =
      local_.member()->AskHost([](cluster::Host& host) { return host.failure(); });
  const absl::MutexLock lock(mutex_);
  if (status.ok() || absl::IsCancelled(status) || !failure_.ok()) return;
  failure_ = {
      status.code(),
      absl::StrCat("this node's replicas have stopped until it is restarted: ", status.message())};
  node_.options().log(LogLevel::kError, failure_.message());
}

absl::Status Crew::NoteRemoval(NodeId self) const {
  absl::Status removal = HasBeenRemoved(self);
  std::ofstream(storage::DataDir::RemovedPath(node_.store().path())) << removal.message() << "\n";
  return removal;
}

absl::Status Crew::failure() const {
  const absl::MutexLock lock(mutex_);
  return failure_;
}

void Crew::Adopt(const pb::Roster& roster) {
  if (!members_.Adopt(roster)) return;
  placement_.regions.SetFormChanges(roster.form_changes());
  // Two of these could overtake each other, so each takes the newest.
  local_.member()->WithHost([this](cluster::Host& host) {
    const auto newest = members_.roster();
    host.SetMembers(MembersIn(*newest), *newest);
    const pb::Node* listed = placement::NodeIn(*newest, members_.self());
    if (listed != nullptr && placement::IsRemoved(*listed)) {
      settings_.on_fatal(NoteRemoval(listed->id()));
    }
  });
}

pb::Frame::Hello Crew::HelloTo(NodeId node) const {
  pb::Frame::Hello hello;
  hello.set_cluster(members_.cluster());
  hello.set_from(self_.id());
  hello.set_to(node);
  hello.set_address(self_.address());
  *hello.mutable_roster() = *members_.roster();
  return hello;
}

absl::Status Crew::Greet(const pb::Frame::Hello& hello) {
  if (!started_) return absl::UnavailableError("the node is starting");
  if (hello.cluster() != members_.cluster()) {
    grievances_.Note(absl::StrCat("refused ", hello.address(), ", which is node ", hello.from(),
                                  " of another cluster and takes this address for its node ",
                                  hello.to(), "; stop it, or remove that node from its cluster"));
    return absl::FailedPreconditionError(
        absl::StrCat("it belongs to another cluster; start node ", hello.to(),
                     " there with its own directory or, if that is lost, run `ebbkv node remove ",
                     hello.to(), "`"));
  }
  Adopt(hello.roster());
  if (hello.from() == self_.id()) {
    return absl::FailedPreconditionError(absl::StrCat(
        "it is node ", self_.id(), " too; never start two nodes from copies of one directory"));
  }
  if (!members_.Hear(hello.from())) return HasBeenRemoved(hello.from());
  members_.NoteAddress(hello.from(), hello.address());
  if (hello.to() == self_.id()) return absl::OkStatus();
  return absl::FailedPreconditionError(absl::StrCat("it is node ", self_.id(), "; start node ",
                                                    hello.to(), " again, at any address"));
}

absl::Status Crew::Receive(NodeId from, pb::Packet packet) {
  if (!members_.Hear(from)) return HasBeenRemoved(from);
  local_.member()->Receive(std::move(packet));
  return absl::OkStatus();
}

void Crew::Answer(pb::Call call, std::shared_ptr<WatchTable> watches, Respond respond) {
  switch (call.kind_case()) {
    case pb::Call::kBatch:
      local_.Answer(*call.mutable_batch(), std::move(watches), std::move(respond));
      return;
    case pb::Call::kOrder:
    case pb::Call::kReloadKeyspaces:
      workers_.Run([this, call = std::move(call), respond = std::move(respond)]() mutable {
        respond(ReplyOf(call.has_order() ? foreman_.Obey(call.order())
                                         : placement_.keyspaces.Reload()));
      });
      return;
    case pb::Call::kReport:
    case pb::Call::kAdmit:
    case pb::Call::kDescribe:
    case pb::Call::kOperate:
      driver_.Answer(std::move(call), std::move(respond));
      return;
    case pb::Call::kInquiry:
      desk_.Answer(call.inquiry(), std::move(respond));
      return;
    case pb::Call::KIND_NOT_SET:
      break;
  }
  respond(ReplyOf(absl::UnimplementedError("a node does not know this call; upgrade all nodes")));
}

void Crew::OnRefused(NodeId by, const std::string& address, const absl::Status& why) {
  // A proxy, or another service at that address, could deny us too.
  if (why == HasBeenRemoved(self_.id())) {
    settings_.on_fatal(NoteRemoval(self_.id()));
  } else {
    grievances_.Note(
        absl::StrCat("what answers at ", address, " is not node ", by, ": ", why.message()));
  }
}

}  // namespace ebbkv::coordinator
