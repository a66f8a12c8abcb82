#include "coordinator/doorway.h"

#include <algorithm>
#include <utility>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "coordinator/joining.h"
#include "coordinator/visit.h"
#include "coordinator/wire.h"

namespace ebbkv::coordinator {
namespace {

using placement::Members;

constexpr int kMaxJoins = 64;

std::string_view HostOf(std::string_view host_port) {
  return host_port.substr(0, host_port.rfind(':'));
}

// For a cluster that takes this node, which runs alone, for a member. The node ends, since that
// member's clients would take its answers for the cluster's.
class Rebuff final : public Wire {
 public:
  Rebuff(const Settings& settings, rpc::Stream& stream) : Wire(stream, 0), settings_(settings) {}

 private:
  absl::Status OnFrame(pb::Frame& frame) override {
    const NodeId wanted = frame.hello().to();
    const std::string remedy =
        absl::StrCat("start node ", wanted,
                     " with its own directory or, if its disk is lost, run `ebbkv node remove ",
                     wanted, "` on the cluster and join with an empty one");
    settings_.on_fatal(absl::FailedPreconditionError(
        absl::StrCat("the cluster of ", frame.hello().address(), " has its node ", wanted,
                     " at this address, but this directory is not that node's; ", remedy,
                     ". If this is another node, give it another --grpc-addr")));
    return absl::FailedPreconditionError(absl::StrCat("it runs alone; ", remedy));
  }

  const Settings& settings_;
};

}  // namespace

Doorway::Doorway(kv::Node& node, placement::Placement& placement, const Settings& settings,
                 Grievances& grievances, Desk& desk)
    : node_(node),
      placement_(placement),
      settings_(settings),
      grievances_(grievances),
      desk_(desk) {
  if (!node.alone()) HandOver();
}

void Doorway::AddRoutes(rpc::Router& router) {
  router.Add(kTalkPath, [this](rpc::Stream& stream) {
    Crew* crew = crew_;
    return crew != nullptr ? NewVisit(*crew, stream) : std::make_shared<Rebuff>(settings_, stream);
  });
  router.Add<v1::Empty, pb::Node>(kIdentifyPath, rpc::Arity::kUnary, [this](auto& call) {
    call.response.set_identity(placement_.identity);
    call.Reply();
  });
  router.Add<pb::JoinRequest, pb::Membership>(kJoinPath, rpc::Arity::kUnary, [this](auto& call) {
    if (++joins_ > kMaxJoins) {
      --joins_;
      call.Reply(absl::AbortedError("too many nodes are joining; try again"));
      return;
    }
    doorman_.Run([this, &call] {
      const absl::Status status = Welcome(call.request, call.stream(), call.response);
      --joins_;
      call.Reply(status);
    });
  });
}

absl::Status Doorway::Start(const Coordinator::Ports& ports, absl::FunctionRef<bool()> pause) {
  {
    const absl::MutexLock lock(mutex_);
    ports_ = ports;
  }
  if (node_.alone()) return absl::OkStatus();
  const bool is_new = !node_.store().is_member();
  if (is_new) ABSL_RETURN_IF_ERROR(Join(pause));
  ABSL_RETURN_IF_ERROR(StartCrew(/*was_alone=*/false));
  return is_new || settings_.join.empty() ? absl::OkStatus() : FindOthers();
}

void Doorway::Stop() {
  {
    const absl::MutexLock founding(founding_mutex_);
    stopped_ = true;
  }
  if (Crew* crew = crew_) crew->Stop();
}

void Doorway::HandOver() {
  owned_crew_ = std::make_unique<Crew>(node_, placement_, settings_, grievances_, desk_);
  node_.HandOver(owned_crew_->router());
  crew_ = owned_crew_.get();
}

pb::Node Doorway::DescribeSelf(std::string_view host) const {
  const absl::MutexLock lock(mutex_);
  const auto ports = ports_.value_or(Coordinator::Ports());
  const auto reachable = [&](const Address& address) {
    if (address.port == 0) return std::string();  // It does not listen.
    return address.IsWildcard() ? absl::StrCat(host, ":", address.port) : address.ToString();
  };
  pb::Node self;
  self.set_id(Members::kFounder);
  self.set_identity(placement_.identity);
  if (!settings_.advertise.empty()) host = HostOf(settings_.advertise);
  self.set_address(settings_.advertise.empty() ? reachable(ports.grpc) : settings_.advertise);
  self.set_http_address(reachable(ports.http));
  self.mutable_labels()->insert(settings_.labels.begin(), settings_.labels.end());
  return self;
}

absl::Status Doorway::StartCrew(bool was_alone) {
  return crew_.load()->Start(was_alone, [this](const pb::Node& listed) {
    pb::Node self = DescribeSelf(HostOf(listed.address()));
    self.set_id(listed.id());
    return self;
  });
}

absl::Status Doorway::Join(absl::FunctionRef<bool()> pause) {
  pb::JoinRequest request;
  *request.mutable_node() = DescribeSelf("");
  if (request.node().address().starts_with(':')) {
    return absl::InvalidArgumentError(
        "--grpc-addr does not say where the other nodes reach this one; add --advertise-addr");
  }
  ABSL_ASSIGN_OR_RETURN(pb::Membership membership, AskToJoin(settings_, request, pause));
  const std::vector<NodeId> members = MembersIn(membership.roster());
  membership.mutable_members()->Assign(members.begin(), members.end());
  return cluster::JoinCluster(node_.store(), membership);
}

// For a member that starts again: all the others may have moved, and --join may be a mistake.
absl::Status Doorway::FindOthers() {
  Members& members = placement_.members;
  pb::JoinRequest request;
  request.set_cluster(members.cluster());
  const auto answer = AskToJoin(settings_, request, [] { return false; });
  if (answer.ok()) {
    crew_.load()->Adopt(answer->roster());
    if (answer->node() != members.self()) {
      members.NoteAddress(answer->node(),
                          placement::NodeIn(answer->roster(), answer->node())->address());
    }
    return absl::OkStatus();
  }
  // If that address is a member's, it is that node which has gone astray.
  const auto roster = members.roster();
  const bool is_listed = std::ranges::any_of(
      roster->nodes(), [&](const pb::Node& node) { return node.address() == settings_.join; });
  return absl::IsPermissionDenied(answer.status()) && !is_listed ? answer.status()
                                                                 : absl::OkStatus();
}

absl::Status Doorway::Welcome(const pb::JoinRequest& request, const rpc::Stream& stream,
                              pb::Membership& out) {
  const Crew* crew = crew_;
  if (crew != nullptr && !crew->started()) return absl::AbortedError("that node is starting");
  if (request.cluster() != 0) return TellWhereabouts(request.cluster(), out);
  if (stream.canceled()) return absl::CancelledError("the joiner has gone");
  ABSL_RETURN_IF_ERROR(CheckReachable(request.node(), settings_.tls));
  if (crew == nullptr) ABSL_RETURN_IF_ERROR(Found(HostOf(stream.authority())));
  pb::Call call;
  *call.mutable_admit() = request.node();
  ABSL_ASSIGN_OR_RETURN(const pb::Reply reply, crew_.load()->liaison().AskLeader(call, kPatience));
  out = reply.admission();
  return absl::OkStatus();
}

absl::Status Doorway::TellWhereabouts(uint64_t cluster, pb::Membership& out) const {
  const Crew* crew = crew_;
  if (crew == nullptr || cluster != placement_.members.cluster()) {
    return absl::PermissionDeniedError(
        "this node's directory belongs to another cluster than that node does; leave --join out, "
        "or join with an empty directory");
  }
  out.set_node(crew->self().id());
  *out.mutable_roster() = *placement_.members.roster();
  out.mutable_roster()
      ->mutable_nodes(static_cast<int>(out.node() - 1))
      ->set_address(crew->self().address());
  return absl::OkStatus();
}

absl::Status Doorway::Found(std::string_view dialled) {
  if (node_.options().sync != SyncMode::kAlways) {
    return absl::FailedPreconditionError(
        "it runs with --sync everysec, and a member has to sync each write; restart it with "
        "--sync always");
  }
  const absl::MutexLock founding(founding_mutex_);
  if (stopped_) return Stopping();
  if (const absl::MutexLock lock(mutex_); !ports_) {
    return absl::AbortedError("that node is starting");
  }
  pb::Membership membership;
  membership.set_cluster(placement_.identity);
  membership.set_node(Members::kFounder);
  membership.add_members(Members::kFounder);
  membership.mutable_roster()->set_revision(1);
  *membership.mutable_roster()->add_nodes() = DescribeSelf(dialled);
  // Founding flushes too, and meanwhile requests wait.
  ABSL_RETURN_IF_ERROR(node_.store().Flush());

  HandOver();
  absl::Status status = cluster::FoundCluster(node_.store(), membership);
  if (status.ok()) status = StartCrew(/*was_alone=*/true);
  if (status.ok()) {
    node_.options().log(LogLevel::kInfo, "this node has founded a cluster, as its node 1");
  } else {
    settings_.on_fatal(status);
  }
  return status;
}

}  // namespace ebbkv::coordinator
