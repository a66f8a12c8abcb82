#pragma once

#include <ebbkv_cluster.pb.h>

#include <atomic>
#include <memory>
#include <optional>

#include "absl/status/statusor.h"
#include "cluster/context.h"
#include "cluster/ingestion.h"
#include "raft/group.h"

namespace ebbkv::cluster {

std::optional<Time> HeldAt(const pb::Progress& progress);
// Deadlines up to this have passed for good in every replica, so their records may be dropped.
Time PassedIn(const pb::Progress& progress);

// Applies the committed entries of one replica to the store. It reads no clock and no key.
class StateMachine {
 public:
  // All three must outlive it.
  StateMachine(Context& context, Home& home, raft::Log& log, pb::Record record);
  ~StateMachine();

  // Applies some milliseconds' worth of what `group` has committed, and keeps its members up to
  // date.
  absl::Status CatchUp(raft::Group& group);

  const pb::Record& record() const { return record_; }
  const pb::Shape& shape() const { return record_.shape(); }
  const pb::Region& region() const { return shape().region(); }
  raft::Index applied() const { return record_.progress().index(); }
  Stamp floor() const { return Stamp(record_.progress().floor()); }
  // See storage::FeedTerms.
  std::optional<Time> held_at() const { return HeldAt(record_.progress()); }

  // The next entry absorbs a neighbour, whose replica here has not frozen.
  bool blocked() const { return blocked_; }
  // The next entry has a table, and the replica is touched once that is in the store.
  bool ingesting() const { return ingestion_ && !ingestion_->outcome(); }

 private:
  // Takes the table out of the next entry, and keeps the rest for when it has been ingested.
  void StartIngestion(pb::Entry entry);
  absl::Status Apply(raft::Index index, pb::Entry& entry, raft::Group& group);
  absl::Status Reshape(const pb::Change& change, Catalog::Batch batch, raft::Group& group);
  void PublishRanges();

  Context& context_;
  Home& home_;
  raft::Log& log_;
  pb::Record record_;
  const std::shared_ptr<std::atomic<Time>> filter_floor_;
  bool blocked_ = false;
  std::optional<Ingestion> ingestion_;
  pb::Entry after_ingestion_;
};

// The record of a region that has yet to log anything. Its log starts above index 1, so a peer that
// lacks the data cannot start from entries.
pb::Record FirstRecord(pb::Region region, pb::Progress progress);

}  // namespace ebbkv::cluster
