#include "coordinator/coordinator.h"

#include <algorithm>
#include <future>
#include <thread>
#include <utility>

#include "absl/status/status_macros.h"
#include "absl/synchronization/blocking_counter.h"
#include "cluster/tenure.h"
#include "coordinator/doorway.h"
#include "coordinator/overview.h"

namespace ebbkv::coordinator {

absl::StatusOr<std::unique_ptr<Coordinator>> Coordinator::Open(kv::Node& node,
                                                               placement::Placement& placement,
                                                               Settings settings) {
  if (!node.alone() && !node.store().is_member()) {
    ABSL_RETURN_IF_ERROR(cluster::CheckUnused(node.store()));
  }
  return std::unique_ptr<Coordinator>(new Coordinator(node, placement, std::move(settings)));
}

Coordinator::Coordinator(kv::Node& node, placement::Placement& placement, Settings settings)
    : node_(node),
      placement_(placement),
      settings_(std::move(settings)),
      grievances_(std::make_unique<Grievances>(node.options().log)),
      doorway_(std::make_unique<Doorway>(node, placement, settings_, *grievances_, desk_)) {}

Coordinator::~Coordinator() = default;

void Coordinator::AddRoutes(rpc::Router& router) { doorway_->AddRoutes(router); }

absl::Status Coordinator::Start(const Ports& ports, absl::FunctionRef<bool()> pause) {
  return doorway_->Start(ports, pause);
}

void Coordinator::Stop() { doorway_->Stop(); }

absl::StatusOr<v1::Cluster> Coordinator::Describe(bool with_regions, Millis patience) {
  if (doorway_->crew() == nullptr) return DescribeAlone(with_regions);
  pb::Call call;
  call.mutable_describe()->set_with_regions(with_regions);
  ABSL_ASSIGN_OR_RETURN(pb::Reply reply, doorway_->crew()->liaison().AskLeader(call, patience));
  reply.mutable_cluster()->set_answered_by(placement_.members.self());
  return std::move(*reply.mutable_cluster());
}

std::shared_ptr<cluster::Tenure> Coordinator::TenureOf(std::string_view key) const {
  Crew* crew = doorway_->crew();
  return crew == nullptr ? nullptr : crew->local().TenureOf(key);
}

std::vector<kv::LedRegion> Coordinator::LedRegions() const {
  if (node_.alone()) return {{KeyRange(), node_.region().chronicle().outlook()}};
  std::vector<kv::LedRegion> led;
  Crew* crew = doorway_->crew();
  const cluster::Member* member = crew != nullptr ? crew->local().member() : nullptr;
  if (member == nullptr) return led;
  for (const cluster::Directory::Listing& listing : member->directory().Served()) {
    led.push_back({{listing.region->start(), listing.region->end()}, listing.tenure->outlook()});
  }
  return led;
}

v1::Cluster Coordinator::DescribeAlone(bool with_regions) const {
  const pb::Node self = doorway_->DescribeSelf("127.0.0.1");
  const int64_t bytes = node_.RecentUsage().live_bytes;
  v1::Cluster cluster;
  cluster.set_id(placement_.identity);
  cluster.set_placement_leader(self.id());
  cluster.set_answered_by(self.id());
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

absl::StatusOr<v1::Outcome> Coordinator::Operate(const v1::Operation& operation) {
  if (doorway_->crew() == nullptr) {
    return absl::FailedPreconditionError(
        "this node runs alone, as one region; grow it into a cluster with `ebbkv serve --join`");
  }
  if (operation.has_hand_over()) {
    if (operation.hand_over() != placement_.members.self()) {
      return absl::UnavailableError("another node has answered; check that --addr is up");
    }
    doorway_->crew()->liaison().Retire();
    return v1::Outcome();
  }
  pb::Call call;
  *call.mutable_operate() = operation;
  ABSL_ASSIGN_OR_RETURN(const pb::Reply reply,
                        doorway_->crew()->liaison().AskLeader(call, kPatience));
  return reply.outcome();
}

void Coordinator::SpreadKeyspaces() {
  Crew* crew = doorway_->crew();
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

absl::Status Coordinator::RaiseFloors() {
  constexpr size_t kMaxAtOnce = 512;
  Crew* crew = doorway_->crew();
  if (crew == nullptr) return absl::OkStatus();
  const Time now = node_.JudgedAt();
  const auto give_up_at = Steady::now() + kPatience / 2;
  std::vector<kv::Key> keys;
  std::vector<kv::Request> raises;
  for (const auto& entry : crew->atlas().Since(0)) {
    if (cluster::PeerOn(entry->region(), placement_.members.self()) == nullptr) continue;
    keys.emplace_back().stored = entry->ranges.front().begin;
    raises.push_back({.commands = {kv::RaiseFloor{keys.back()}}});
  }
  for (std::span rest(raises); !rest.empty() && Steady::now() < give_up_at;) {
    std::promise<size_t> promise;
    std::future<size_t> answered = promise.get_future();
    crew->router().Submit(
        rest.first(std::min(rest.size(), kMaxAtOnce)),
        [promise = std::move(promise)](size_t count) mutable { promise.set_value(count); });
    rest = rest.subspan(answered.get());
  }
  for (const kv::Request& raise : raises) ABSL_RETURN_IF_ERROR(raise.status);
  // A follower applies the entry a little after its leader.
  while (Steady::now() < give_up_at) {
    const auto floors = node_.store().range_floors().Look();
    std::erase_if(keys, [&](const kv::Key& key) { return floors.At(key.stored) >= now; });
    if (keys.empty()) break;
    std::this_thread::sleep_for(kRetryPause);
  }
  return absl::OkStatus();
}

v1::Cluster Coordinator::Recall(bool with_regions) const {
  const Crew* crew = doorway_->crew();
  if (crew == nullptr) return DescribeAlone(with_regions);
  return Recollection(placement_.members, crew->atlas(), settings_.policy, with_regions);
}

std::vector<pb::Reply> Coordinator::Poll(std::span<const NodeId> nodes, const pb::Inquiry& inquiry,
                                         Millis patience) {
  Crew* crew = doorway_->crew();
  pb::Call call;
  *call.mutable_inquiry() = inquiry;
  std::vector<std::future<pb::Reply>> replies;
  for (const NodeId node : nodes) {
    std::promise<pb::Reply> promise;
    replies.push_back(promise.get_future());
    Respond respond = [promise = std::move(promise)](pb::Reply reply) mutable {
      promise.set_value(std::move(reply));
    };
    if (node == placement_.members.self()) {
      desk_.Answer(inquiry, std::move(respond));
    } else if (crew != nullptr) {
      crew->peers().Ask(node, call, std::move(respond));
    } else {
      respond(Elsewhere());
    }
  }

  const auto give_up_at = Steady::now() + patience;
  std::vector<pb::Reply> answers;
  answers.reserve(replies.size());
  for (std::future<pb::Reply>& awaited : replies) {
    answers.push_back(awaited.wait_until(give_up_at) == std::future_status::ready ? awaited.get()
                                                                                  : Elsewhere());
  }
  return answers;
}

std::vector<txn::Wait> Coordinator::GatherWaits() {
  constexpr Millis kWaitsPatience{100};
  std::vector<NodeId> others;
  for (const auto& [node, address] : placement_.members.Addresses()) {
    if (placement_.members.IsUp(node)) others.push_back(node);
  }
  pb::Inquiry inquiry;
  inquiry.mutable_waits();
  std::vector<txn::Wait> waits;
  for (const pb::Reply& reply : Poll(others, inquiry, kWaitsPatience)) {
    for (const pb::Wait& wait : reply.waits()) {
      waits.push_back({Stamp(wait.waiter()), Stamp(wait.holder()), wait.key()});
    }
  }
  return waits;
}

std::vector<absl::StatusOr<std::string>> Coordinator::Inquire(std::span<const NodeId> nodes,
                                                              const pb::Inquiry& inquiry,
                                                              Millis patience) {
  std::vector<absl::StatusOr<std::string>> answers;
  for (pb::Reply& reply : Poll(nodes, inquiry, patience)) {
    const absl::Status status = StatusOf(reply);
    if (reply.elsewhere() || absl::IsUnknown(status)) {
      answers.emplace_back(absl::UnavailableError("it does not answer"));
    } else if (status.ok()) {
      answers.emplace_back(std::move(*reply.mutable_document()));
    } else {
      answers.emplace_back(status);
    }
  }
  return answers;
}

std::vector<Problem> Coordinator::Problems() {
  std::vector<Problem> problems;
  const Crew* crew = doorway_->crew();
  if (const absl::Status failure = crew != nullptr ? crew->failure() : absl::OkStatus();
      !failure.ok()) {
    problems.push_back({Problem::Kind::kStorageError, std::string(failure.message())});
  }
  for (std::string& message : grievances_->Current()) {
    problems.push_back({Problem::Kind::kCluster, std::move(message)});
  }
  return problems;
}

}  // namespace ebbkv::coordinator
