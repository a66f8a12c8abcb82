#include "coordinator/coordinator.h"

#include <utility>

#include "absl/status/status_macros.h"
#include "absl/synchronization/blocking_counter.h"
#include "coordinator/doorway.h"

namespace ebbkv::coordinator {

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
  return std::unique_ptr<Coordinator>(new Coordinator(node, placement, std::move(settings)));
}

Coordinator::Coordinator(kv::Node& node, placement::Placement& placement, Settings settings)
    : node_(node),
      placement_(placement),
      settings_(std::move(settings)),
      grievances_(std::make_unique<Grievances>(node.options().log)),
      doorway_(std::make_unique<Doorway>(node, placement, settings_, *grievances_)) {}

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

v1::Cluster Coordinator::DescribeAlone(bool with_regions) const {
  const pb::Node self = doorway_->DescribeSelf("127.0.0.1");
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

absl::StatusOr<v1::Outcome> Coordinator::Operate(const v1::Operation& operation) {
  if (doorway_->crew() == nullptr) {
    return absl::FailedPreconditionError(
        "this node runs alone, as one region; grow it into a cluster with `ebbkv serve --join`");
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
