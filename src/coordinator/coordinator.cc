#include "coordinator/coordinator.h"

#include <atomic>
#include <utility>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "absl/synchronization/blocking_counter.h"
#include "coordinator/crew.h"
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

// The office of a node that is no member: it refuses the nodes that take it for one.
class NoOffice final : public Office {
 public:
  explicit NoOffice(Grievances& grievances) : grievances_(grievances) {}

  absl::Status Greet(const pb::Frame::Hello& hello) override {
    const std::string remedy =
        absl::StrCat("start node ", hello.to(),
                     " with its own directory or, if its disk is lost, run "
                     "`ebbkv node remove ",
                     hello.to(), "` on the cluster and join with an empty one");
    grievances_.Note(absl::StrCat("a cluster takes this address for its node ", hello.to(),
                                  ", but this node runs alone, without that node's data; ",
                                  remedy));
    return absl::FailedPreconditionError(absl::StrCat("it runs alone; ", remedy));
  }

  // No one gets past the greeting.
  pb::Frame::Hello HelloTo(NodeId /*node*/) const override { return {}; }
  absl::Status Receive(NodeId /*from*/, pb::Packet /*packet*/) override { return Stopping(); }
  void Answer(pb::Call, std::shared_ptr<WatchTable>, Respond respond) override {
    respond(Elsewhere());
  }
  void OnRefused(NodeId, const std::string&, const absl::Status&) override {}

 private:
  Grievances& grievances_;
};

class Impl final : public Coordinator {
 public:
  Impl(kv::Node& node, placement::Placement& placement, Settings settings)
      : node_(node), placement_(placement), settings_(std::move(settings)) {
    if (!node.alone()) HandOver();
  }

  void AddRoutes(rpc::Router& router) override {
    router.Add(kTalkPath, [this](rpc::Stream& stream) {
      Crew* crew = crew_;
      return NewVisit(crew != nullptr ? static_cast<Office&>(*crew) : no_office_, stream);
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

  absl::Status Start(const Ports& ports, absl::FunctionRef<bool()> pause) override {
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

  void Stop() override {
    {
      const absl::MutexLock founding(founding_mutex_);
      stopped_ = true;
    }
    if (Crew* crew = crew_) crew->Stop();
  }

  absl::StatusOr<v1::Cluster> Describe(bool with_regions, Millis patience) override {
    if (crew_ == nullptr) return DescribeAlone(with_regions);
    pb::Call call;
    call.mutable_describe()->set_with_regions(with_regions);
    ABSL_ASSIGN_OR_RETURN(pb::Reply reply, crew_.load()->liaison().AskLeader(call, patience));
    return std::move(*reply.mutable_cluster());
  }

  absl::StatusOr<v1::Outcome> Operate(const v1::Operation& operation) override {
    if (crew_ == nullptr) {
      return absl::FailedPreconditionError(
          "this node runs alone, as one region; grow it into a cluster with `ebbkv serve --join`");
    }
    pb::Call call;
    *call.mutable_operate() = operation;
    ABSL_ASSIGN_OR_RETURN(const pb::Reply reply,
                          crew_.load()->liaison().AskLeader(call, kPatience));
    return reply.outcome();
  }

  void SpreadKeyspaces() override {
    Crew* crew = crew_;
    if (crew == nullptr) return;
    const auto others = placement_.members.Addresses();
    absl::BlockingCounter unanswered(static_cast<int>(others.size()));
    pb::Call call;
    call.mutable_reload_keyspaces();
    for (const auto& [node, address] : others) {
      crew->peers().Ask(node, call, [&](const pb::Reply&) { unanswered.DecrementCount(); });
    }
    unanswered.Wait();
  }

  std::vector<Problem> Problems() override {
    std::vector<Problem> problems;
    const Crew* crew = crew_;
    if (const absl::Status failure = crew != nullptr ? crew->failure() : absl::OkStatus();
        !failure.ok()) {
      problems.push_back({Problem::Kind::kStorageError, std::string(failure.message())});
    }
    for (std::string& message : grievances_.Current()) {
      problems.push_back({Problem::Kind::kCluster, std::move(message)});
    }
    return problems;
  }

 private:
  void HandOver() {
    owned_crew_ = std::make_unique<Crew>(node_, placement_, settings_, grievances_);
    node_.HandOver(owned_crew_->router());
    crew_ = owned_crew_.get();
  }

  // `host` stands in for an address that says only "all of this machine's".
  pb::Node DescribeSelf(std::string_view host) const {
    const absl::MutexLock lock(mutex_);
    const Ports ports = ports_.value_or(Ports());
    const auto reachable = [&](const Address& address) {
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

  absl::Status StartCrew(bool was_alone) {
    return crew_.load()->Start(was_alone, [this](const pb::Node& listed) {
      pb::Node self = DescribeSelf(HostOf(listed.address()));
      self.set_id(listed.id());
      return self;
    });
  }

  absl::Status Join(absl::FunctionRef<bool()> pause) {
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
  absl::Status FindOthers() {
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

  absl::Status Welcome(const pb::JoinRequest& request, const rpc::Stream& stream,
                       pb::Membership& out) {
    const Crew* crew = crew_;
    if (crew != nullptr && !crew->started()) return absl::AbortedError("that node is starting");
    if (request.cluster() != 0) return TellWhereabouts(request.cluster(), out);
    if (stream.canceled()) return absl::CancelledError("the joiner has gone");
    ABSL_RETURN_IF_ERROR(CheckReachable(request.node(), settings_.tls));
    if (crew == nullptr) ABSL_RETURN_IF_ERROR(Found(HostOf(stream.authority())));
    pb::Call call;
    *call.mutable_admit() = request.node();
    ABSL_ASSIGN_OR_RETURN(const pb::Reply reply,
                          crew_.load()->liaison().AskLeader(call, kPatience));
    out = reply.admission();
    return absl::OkStatus();
  }

  absl::Status TellWhereabouts(uint64_t cluster, pb::Membership& out) const {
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

  // `dialled` is the host by which the joiner has reached this node.
  absl::Status Found(std::string_view dialled) {
    if (node_.options().sync != SyncMode::kAlways) {
      return absl::FailedPreconditionError(
          "it runs with --sync everysec, and a member has to sync each write; restart it with "
          "--sync always");
    }
    const absl::MutexLock founding(founding_mutex_);
    if (stopped_) return Stopping();
    if (const absl::MutexLock lock(mutex_); !ports_)
      return absl::AbortedError("that node is starting");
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

  v1::Cluster DescribeAlone(bool with_regions) const {
    const pb::Node self = DescribeSelf("127.0.0.1");
    const int64_t bytes = node_.RecentUsage().live_bytes;
    v1::Cluster cluster;
    cluster.set_id(placement_.identity);
    cluster.set_placement_leader(self.id());
    cluster.set_region_count(1);
    v1::Cluster::Node& node = *cluster.add_nodes();
    node.set_id(self.id());
    node.set_address(self.address());
    node.set_http_address(self.http_address());
    *node.mutable_labels() = self.labels();
    node.set_replicas(1);
    node.set_leaders(1);
    node.set_bytes(bytes);
    node.set_free_bytes(node_.store().disk().FreeBytes());
    if (!with_regions) return cluster;
    v1::Cluster::Region& region = *cluster.add_regions();
    region.set_id(cluster::kFirstDataRegion);
    region.set_leader(self.id());
    region.add_voters(self.id());
    region.set_bytes(bytes);
    return cluster;
  }

  kv::Node& node_;
  placement::Placement& placement_;
  const Settings settings_;
  Grievances grievances_{node_.options().log};
  NoOffice no_office_{grievances_};

  absl::Mutex founding_mutex_;  // Taken before `mutex_`.
  bool stopped_ ABSL_GUARDED_BY(founding_mutex_) = false;
  mutable absl::Mutex mutex_;
  std::optional<Ports> ports_ ABSL_GUARDED_BY(mutex_);

  std::unique_ptr<Crew> owned_crew_;
  std::atomic<Crew*> crew_ = nullptr;  // Once the node is no longer alone.
  std::atomic<int> joins_ = 0;
  ThreadPool doorman_{"ebbkv-join", 1};
};

}  // namespace

absl::StatusOr<std::unique_ptr<Coordinator>> Coordinator::Open(kv::Node& node,
                                                               placement::Placement& placement,
                                                               Settings settings) {
  if (!node.alone() && node.options().sync != SyncMode::kAlways) {
    return absl::InvalidArgumentError(
        "a member of a cluster has to sync each write; use --sync always");
  }
  if (!node.alone() && !node.store().is_member()) {
    ABSL_RETURN_IF_ERROR(cluster::CheckUnused(node.store()));
  }
  return std::make_unique<Impl>(node, placement, std::move(settings));
}

}  // namespace ebbkv::coordinator
