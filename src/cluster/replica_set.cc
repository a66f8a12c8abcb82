#include "cluster/replica_set.h"

#include <algorithm>
#include <filesystem>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"

namespace ebbkv::cluster {

namespace fs = std::filesystem;
using Receipt = pb::Envelope::Receipt;

ReplicaSet::ReplicaSet(Context& context)
    : context_(context),
      sender_(context,
              [this](const Link& link, raft::Index installed) {
                if (Replica* replica = Find(link.region)) {
                  replica->ReportSnapshot(link.theirs, installed);
                }
              }),
      receiver_(context, *this) {}

absl::Status ReplicaSet::Recover(std::vector<pb::Record> records) {
  absl::flat_hash_set<std::string> wanted;
  for (const pb::Record& record : records) wanted.insert(record.shape().ingesting());
  const std::string snapshots = storage::DataDir::SnapshotsPath(context_.store.path());
  std::error_code error;
  fs::create_directory(snapshots, error);
  for (fs::directory_iterator it(snapshots, error), end; !error && it != end; it.increment(error)) {
    if (!wanted.contains(it->path().filename().string())) fs::remove_all(it->path(), error);
  }
  if (error) {
    return absl::UnavailableError(
        absl::StrCat("cannot clear ", snapshots, ": ", error.message(), "; check the disk"));
  }
  ABSL_RETURN_IF_ERROR(context_.store.SyncNames());
  for (const pb::Record& record : records) {
    const pb::Progress& progress = record.progress();
    if (progress.index() < context_.logs->Get(progress.region()).base()) {
      return absl::DataLossError(
          absl::StrCat("region ", progress.region(),
                       " has lost data that was synced; remove this node from the cluster, and "
                       "join it again with an empty directory"));
    }
  }
  for (pb::Record& record : records) {
    if (record.shape().ingesting().empty()) {
      Adopt(std::move(record), /*campaign=*/false);
    } else {
      StartIngest(std::move(record));
    }
  }
  for (const RegionId region : context_.logs->Groups()) {
    if (!Hosts(region)) context_.logs->Drop(region);
  }
  return absl::OkStatus();
}

void ReplicaSet::Stop(const absl::Status& cause) {
  failure_.Update(cause);
  sender_.Stop();
  receiver_.Stop();
  ingesting_.clear();
  std::exchange(replicas_, {}).clear();
}

Replica* ReplicaSet::Find(RegionId region) const {
  const auto found = replicas_.find(region);
  return found == replicas_.end() ? nullptr : found->second.get();
}

const pb::Record* ReplicaSet::RecordOf(RegionId region) const {
  const Replica* replica = Find(region);
  return replica == nullptr ? nullptr : &replica->record();
}

bool ReplicaSet::Hosts(RegionId region) const {
  return replicas_.contains(region) || ingesting_.contains(region);
}

void ReplicaSet::Adopt(pb::Record record, bool campaign) {
  const RegionId region = record.progress().region();
  auto replica = std::make_unique<Replica>(context_, *this, std::move(record), campaign);
  replicas_[region] = std::move(replica);
}

void ReplicaSet::Forget(RegionId region) {
  // Taken out first, as its last answers may call back.
  replicas_.extract(region).mapped().reset();
  context_.logs->Drop(region);
}

void ReplicaSet::Bury(RegionId region, PeerId up_to, const pb::Region& newer,
                      Catalog::Batch& batch) {
  batch.Bury(region, up_to, newer);
  batch.DeleteData(Find(region)->region());
  Forget(region);
}

bool ReplicaSet::Apply(Catalog::Batch batch) {
  // This dates the deletes for the reclaimer.
  batch.entry.stamp = Stamp().Next(context_.time.Now());
  const absl::Status status = context_.catalog.Apply(std::move(batch));
  if (!status.ok()) Stop(status);
  return status.ok();
}

void ReplicaSet::Learn(const pb::Region& newer) {
  if (!failure_.ok()) return;
  std::vector<std::pair<RegionId, PeerId>> doomed;
  for (const RegionId id : context_.directory.Overlapping(newer)) {
    const Replica* replica = Find(id);
    if (id == newer.id() && HasRemoved(newer, replica->peer())) {
      doomed.emplace_back(id, replica->peer());
    }
    if (HasAbsorbed(newer, replica->region()) && !IsAwaited(replica->region(), newer)) {
      doomed.emplace_back(id, Catalog::kAllPeers);
    }
  }
  if (doomed.empty()) return;
  Catalog::Batch batch;
  for (const auto& [id, up_to] : doomed) Bury(id, up_to, newer, batch);
  Apply(std::move(batch));
}

bool ReplicaSet::IsAwaited(const pb::Region& region, const pb::Region& newer) const {
  return std::ranges::any_of(replicas_, [&](const auto& other) {
    const pb::Region& left = other.second->region();
    return !left.end().empty() && left.end() == region.start() && left.version() < newer.version();
  });
}

void ReplicaSet::Deliver(NodeId from, const pb::Envelope& envelope) {
  const Link link{envelope.region(), envelope.to(), envelope.from(), from};
  if (envelope.has_newer()) Learn(envelope.newer());
  if (envelope.has_receipt()) sender_.OnReceipt(envelope.receipt());
  if (envelope.has_newer() || envelope.has_receipt()) return;

  Replica* replica = Find(link.region);
  if (replica != nullptr && replica->peer() < link.ours) {
    // A node has one peer of a region at a time, so ours has been removed.
    Catalog::Batch batch;
    Bury(link.region, replica->peer(), replica->region(), batch);
    if (!Apply(std::move(batch))) return;
    replica = nullptr;
  }
  if (envelope.has_snapshot()) {
    receiver_.Receive(link, envelope.snapshot());
  } else if (replica == nullptr) {
    DeliverToNone(link, envelope);
  } else if (HasRemoved(replica->region(), link.theirs)) {
    *context_.outbox.Add(link).mutable_newer() = replica->region();
  } else if (replica->peer() == link.ours && !envelope.has_probe()) {
    replica->Receive(link, envelope);
  }
}

void ReplicaSet::DeliverToNone(const Link& link, const pb::Envelope& envelope) {
  if (const pb::Tombstone* grave = context_.catalog.Grave(link.region, link.ours)) {
    *context_.outbox.Add(link).mutable_newer() = grave->newer();
  } else if (envelope.has_raft() && !Hosts(link.region)) {
    // A candidate may send it too, so a peer that missed a split can still vote.
    context_.outbox.Add(link).set_want_snapshot(0);
  }
}

void ReplicaSet::OnNewsOf(NodeId node, int silent_ticks) {
  for (const auto& [id, replica] : replicas_) replica->OnNewsOf(node, silent_ticks);
}

void ReplicaSet::Tick() {
  for (const auto& [id, replica] : replicas_) replica->Tick();
  sender_.Tick();
  receiver_.Tick();
}

void ReplicaSet::CutLogs() {
  for (const auto& [id, replica] : replicas_) replica->CutLog(sender_.LeastIndex(id));
}

void ReplicaSet::SendSnapshot(const Link& link) {
  sender_.Start(link, Find(link.region)->record());
}

SnapshotReceiver::Verdict ReplicaSet::Judge(const pb::Record& offer) const {
  const pb::Region& region = offer.shape().region();
  const pb::Peer* peer = PeerOn(region, context_.node);
  if (peer == nullptr || context_.catalog.Grave(region.id(), peer->id()) != nullptr) {
    return Receipt::REFUSED;
  }
  if (const Replica* own = Find(region.id())) {
    if (own->peer() != peer->id()) return Receipt::REFUSED;
    if (own->CanReach(offer.progress())) return Receipt::DONE;
  }
  for (const auto& [id, record] : ingesting_) {
    if (id == region.id() || Overlap(region, record.shape().region())) return Receipt::REFUSED;
  }
  // One that has yet to apply a split is still needed by its own group.
  for (const auto& [id, other] : replicas_) {
    if (id != region.id() && Overlap(region, other->region()) &&
        !HasAbsorbed(region, other->region())) {
      return Receipt::REFUSED;
    }
  }
  return Receipt::GO_ON;
}

void ReplicaSet::Install(pb::Record record) {
  const pb::Region& region = record.shape().region();
  std::vector<RegionId> absorbed;
  for (const auto& [id, other] : replicas_) {
    if (HasAbsorbed(region, other->region())) absorbed.push_back(id);
  }
  Catalog::Batch batch;
  for (const RegionId id : absorbed) Bury(id, Catalog::kAllPeers, region, batch);
  // Its log stays, with its vote.
  if (const auto own = replicas_.extract(region.id())) batch.DeleteData(own.mapped()->region());
  batch.Put(record);
  if (Apply(std::move(batch))) StartIngest(std::move(record));
}

void ReplicaSet::StartIngest(pb::Record record) {
  const RegionId region = record.progress().region();
  context_.movers.Run([this, region, path = PathOf(record)] {
    context_.loop.Run([this, region, status = storage::Ingest(context_.store, path)] {
      FinishIngest(region, status);
    });
  });
  ingesting_[region] = std::move(record);
}

void ReplicaSet::FinishIngest(RegionId region, const absl::Status& status) {
  if (!status.ok()) Stop(status);
  if (!failure_.ok()) return;
  pb::Record record = std::move(ingesting_.extract(region).mapped());
  const std::string path = PathOf(record);
  record.mutable_shape()->clear_ingesting();
  Catalog::Batch batch;
  batch.Put(record);
  if (!Apply(std::move(batch))) return;
  std::error_code ignored;
  fs::remove_all(path, ignored);
  Adopt(std::move(record), /*campaign=*/false);
}

std::string ReplicaSet::PathOf(const pb::Record& ingesting) const {
  return absl::StrCat(storage::DataDir::SnapshotsPath(context_.store.path()), "/",
                      ingesting.shape().ingesting());
}

}  // namespace ebbkv::cluster
