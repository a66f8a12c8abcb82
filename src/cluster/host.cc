#include "cluster/host.h"

#include <algorithm>
#include <filesystem>
#include <utility>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "base/cork.h"
#include "cluster/deadline_spans.h"
#include "storage/table_set.h"

namespace ebbkv::cluster {
namespace {

// A follower that is further behind than one to two of these needs a snapshot.
constexpr std::chrono::minutes kMaxSweepPeriod{5};
constexpr int64_t kMaxUnsweptBytes = 512 * kMiB;

// The floor of a node that has run alone, and the deadlines in its tables.
absl::StatusOr<pb::Progress> ProgressOf(storage::Store& store) {
  ABSL_RETURN_IF_ERROR(store.Flush());
  ABSL_ASSIGN_OR_RETURN(const auto census, storage::TableSet(store).TakeCensus());
  pb::Progress progress;
  progress.set_floor(store.applied().bits());
  for (const storage::Census::Row& row : census->rows()) {
    const storage::ExpiryHistogram& expiry = row.table.summary->expiry;
    if (const Deadline first = expiry.first_deadline()) {
      NoteDeadlines(*first, *expiry.last_deadline(), progress);
    }
  }
  ForgetPassedDeadlines(progress);
  return progress;
}

}  // namespace

absl::Status FoundCluster(storage::Store& store, const pb::Membership& membership) {
  if (store.is_member()) {
    return absl::FailedPreconditionError(absl::StrCat(store.path(), " is in a cluster already"));
  }
  ABSL_ASSIGN_OR_RETURN(const pb::Progress progress, ProgressOf(store));
  ABSL_RETURN_IF_ERROR(store.PrepareForMembership());
  Catalog::Batch batch;
  batch.Put(membership);
  for (const RegionId id : {kPlacementRegion, kFirstDataRegion}) {
    pb::Region region;
    region.set_id(id);
    region.set_version(1);
    region.set_conf_version(1);
    region.add_peers()->set_id(1);
    region.mutable_peers(0)->set_node(membership.node());
    batch.Put(FirstRecord(std::move(region), progress));
  }
  return Catalog(store).Apply(std::move(batch));
}

absl::Status CheckUnused(const storage::Store& store) {
  if (store.applied() == Stamp()) return absl::OkStatus();
  return absl::FailedPreconditionError(absl::StrCat(
      store.path(),
      " has been used before; join with an empty directory. To grow a cluster from its data, start "
      "this node without --join, and join the others to it"));
}

absl::Status JoinCluster(storage::Store& store, const pb::Membership& membership) {
  ABSL_RETURN_IF_ERROR(CheckUnused(store));
  ABSL_RETURN_IF_ERROR(store.PrepareForMembership());
  Catalog::Batch batch;
  batch.Put(membership);
  return Catalog(store).Apply(std::move(batch));
}

absl::StatusOr<std::unique_ptr<Host>> Host::Open(const Surroundings& surroundings) {
  if (surroundings.options.sync != SyncMode::kAlways) {
    return absl::InvalidArgumentError(
        "a member of a cluster has to sync each write; use --sync always");
  }
  std::unique_ptr<Host> host(new Host(surroundings));
  Context& context = host->context_;
  ABSL_ASSIGN_OR_RETURN(Catalog::Contents contents, context.catalog.Load());
  const std::string logs = storage::DataDir::RaftPath(context.store.path());
  if (std::error_code error; !std::filesystem::exists(logs, error)) {
    return absl::DataLossError(
        absl::StrCat(logs, " is missing, and with it this node's votes; run `ebbkv node remove ",
                     contents.membership.node(), "`, and join it again with an empty directory"));
  }
  ABSL_ASSIGN_OR_RETURN(context.logs, raft::LogStore::Open(context.store.env(), logs));
  // With no other clock to go by, it is as wary as a node that runs alone.
  if (contents.membership.members_size() == 1 && context.store.floor() != Time() &&
      !context.knows_time && !context.options.accept_clock) {
    ABSL_RETURN_IF_ERROR(TimeKeeper::CheckDowntime(*context.options.clock, context.store.floor()));
  }
  host->membership_ = std::move(contents.membership);
  context.node = host->membership_.node();
  context.neighbors.SetMembers(host->membership_);
  ABSL_RETURN_IF_ERROR(host->replicas_.Recover(std::move(contents.records)));
  return host;
}

void Host::SetMembers(const std::vector<NodeId>& members, const pb::Roster& roster) {
  if (!failure().ok()) return;
  // A node that is no member never comes to count as down.
  for (const NodeId node : membership_.members()) {
    if (!std::ranges::contains(members, node)) replicas_.OnNewsOf(node, Neighbors::kSilentTicks);
  }
  membership_.mutable_members()->Assign(members.begin(), members.end());
  *membership_.mutable_roster() = roster;
  Catalog::Batch batch;
  batch.Put(membership_);
  if (const absl::Status status = context_.catalog.Apply(std::move(batch)); !status.ok()) {
    replicas_.Stop(status);
  }
  context_.neighbors.SetMembers(membership_);
}

std::vector<Led> Host::Survey(bool all) {
  std::vector<Led> survey;
  const auto add = [&](const Replica* replica) {
    if (auto led = replica != nullptr ? replica->Describe() : std::nullopt) {
      survey.push_back(*std::move(led));
    }
  };
  if (all) {
    for (const auto& [id, replica] : replicas_.all()) add(replica.get());
  } else {
    for (const RegionId id : unsurveyed_) add(replicas_.Find(id));
  }
  unsurveyed_.clear();
  return survey;
}

void Host::Tick() {
  if (!failure().ok()) return;
  for (const NodeId node : context_.neighbors.Tick()) {
    replicas_.OnNewsOf(node, Neighbors::kSilentTicks);
  }
  if (++ticks_ % raft::kHeartbeatTicks == 0) {
    for (const NodeId node : membership_.members()) {
      if (node != context_.node) context_.outbox.Greet(node);
    }
  }
  replicas_.Tick();
  SweepLogs();
}

void Host::Receive(const pb::Packet& packet) {
  if (packet.cluster() != membership_.cluster()) return;
  if (context_.neighbors.Hear(packet)) replicas_.OnNewsOf(packet.from(), 0);
  if (failure().ok()) {
    const absl::Status status =
        context_.store.RaiseSafePoint(Stamp(packet.safe_point()), context_.time.Now());
    if (!status.ok()) replicas_.Stop(status);
  }
  for (const pb::Envelope& envelope : packet.envelopes()) {
    if (failure().ok()) replicas_.Deliver(packet.from(), envelope);
  }
}

bool Host::Advance() {
  if (!failure().ok()) return false;
  if (const absl::Status status = RunRound(); !status.ok()) replicas_.Stop(status);
  return replicas_.any_touched();
}

absl::Status Host::RunRound() {
  const Cork cork;
  const auto touched = replicas_.TakeTouched();
  unsurveyed_.insert(touched.begin(), touched.end());
  // Apart from the rounds, as a merge ends another replica.
  for (const RegionId id : touched) {
    Replica* replica = replicas_.Find(id);
    if (replica == nullptr) continue;
    ABSL_RETURN_IF_ERROR(replica->Work());
    if (replica->removed()) replicas_.Forget(id);
  }
  std::vector<Replica*> begun;
  for (const RegionId id : touched) {
    Replica* replica = replicas_.Find(id);
    if (replica != nullptr && replica->BeginRound()) begun.push_back(replica);
  }
  // Followers write their copies while the leader writes its own.
  Flush();
  Cork::Release();
  ABSL_RETURN_IF_ERROR(context_.logs->Commit());
  for (Replica* replica : begun) replica->EndRound();
  Flush();
  return absl::OkStatus();
}

void Host::Flush() {
  for (auto& [node, packet] : context_.outbox.Take()) {
    packet.set_cluster(membership_.cluster());
    packet.set_from(context_.node);
    packet.set_incarnation(incarnation_);
    packet.set_safe_point(context_.store.safe_point().bits());
    packet.set_wall_ms(std::chrono::floor<Millis>(context_.options.clock->Wall()).count());
    if (context_.neighbors.knows_time()) packet.set_now_ms(ToUnixMillis(context_.time.Now()));
    if (node == context_.node) {
      context_.loop.Run([this, own = std::move(packet)] { Receive(own); });
    } else {
      context_.transport.Send(node, std::move(packet));
    }
  }
}

// An entry leaves the disk at the second sweep after it was written.
void Host::SweepLogs() {
  const auto elapsed = context_.options.clock->Elapsed();
  const bool due = elapsed - swept_at_ >=
                       std::min<Millis>(context_.options.reclaim.after / 3, kMaxSweepPeriod) ||
                   context_.logs->bytes_since_sweep() >= kMaxUnsweptBytes;
  if (!due || syncing_) return;
  swept_at_ = elapsed;
  replicas_.CutLogs();
  if (const absl::Status status = context_.logs->Sweep(); !status.ok()) {
    replicas_.Stop(status);
    return;
  }
  syncing_ = true;
  context_.movers.Run([this] {
    context_.loop.Run([this, status = context_.store.Sync()] {
      syncing_ = false;
      if (!status.ok()) replicas_.Stop(status);
    });
  });
}

void Host::Give(RegionId region, Order order, Finished done) {
  if (Replica* replica = replicas_.Find(region)) {
    replica->Give(std::move(order), std::move(done));
  } else {
    done(NotServedHere(region));
  }
}

void Host::MergeWithRightNeighbor(RegionId region, Finished done) {
  const Replica* left = replicas_.Find(region);
  if (left == nullptr) {
    done(NotServedHere(region));
    return;
  }
  const std::string& end = left->region().end();
  const auto right = context_.directory.Locate(kv::Keyspace::RawV1().StoredKey(end));
  if (end.empty() || !right) {
    done(absl::InvalidArgumentError(
        absl::StrCat("region ", region,
                     " has no right neighbour on its leader's node; move them together first")));
    return;
  }
  pb::Change change;
  *change.mutable_expect() = *right->region;
  Give(region, std::move(change), std::move(done));
}

}  // namespace ebbkv::cluster
