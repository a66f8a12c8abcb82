#pragma once

#include <ebbkv_cluster.pb.h>

#include <map>
#include <memory>
#include <vector>

#include "absl/container/btree_set.h"
#include "cluster/context.h"
#include "cluster/replica.h"
#include "cluster/snapshot_receiver.h"
#include "cluster/snapshot_sender.h"

namespace ebbkv::cluster {

// The replicas of one node, as they come and go. No two of them overlap, and a peer that has gone
// is never made again, since it would have forgotten its vote.
class ReplicaSet final : public Home, private SnapshotReceiver::Owner {
 public:
  // `context` must outlive the set.
  explicit ReplicaSet(Context& context);

  // Starts the stored replicas, finishes their snapshots, and deletes what a crash has left.
  absl::Status Recover(std::vector<pb::Record> records);
  // Ends all replicas. `cause` stays as failure().
  void Stop(const absl::Status& cause);
  const absl::Status& failure() const { return failure_; }

  void Deliver(NodeId from, const pb::Envelope& envelope);
  // Ends the replicas that `newer`, which has been committed, shows to be removed or merged away.
  void Learn(const pb::Region& newer);
  // See Replica::OnNewsOf().
  void OnNewsOf(NodeId node, int silent_ticks);
  void Tick();
  void CutLogs();

  // Null if there is none.
  Replica* Find(RegionId region) const;
  const std::map<RegionId, std::unique_ptr<Replica>>& all() const { return replicas_; }
  absl::btree_set<RegionId> TakeTouched() { return std::exchange(touched_, {}); }
  bool any_touched() const { return !touched_.empty(); }

  const pb::Record* RecordOf(RegionId region) const override;
  bool Hosts(RegionId region) const override;
  void Adopt(pb::Record record, bool campaign) override;
  void Forget(RegionId region) override;
  void Touch(RegionId region) override { touched_.insert(region); }
  void SendSnapshot(const Link& link) override;

 private:
  SnapshotReceiver::Verdict Judge(const pb::Record& offer) const override;
  void Install(pb::Record record) override;
  void StartIngest(pb::Record record);
  void FinishIngest(RegionId region, const absl::Status& status);

  // Its left neighbour here is older than `newer`, and may yet need it to apply the merge.
  bool IsAwaited(const pb::Region& region, const pb::Region& newer) const;
  void DeliverToNone(const Link& link, const pb::Envelope& envelope);
  // Ends the replica, and adds its tombstone and the deletion of its data to `batch`.
  void Bury(RegionId region, PeerId up_to, const pb::Region& newer, Catalog::Batch& batch);
  // False, with all stopped, if it fails.
  bool Apply(Catalog::Batch batch);
  std::string PathOf(const pb::Record& ingesting) const;

  Context& context_;
  absl::Status failure_;
  absl::btree_set<RegionId> touched_;
  std::map<RegionId, std::unique_ptr<Replica>> replicas_;
  std::map<RegionId, pb::Record> ingesting_;
  SnapshotSender sender_;
  SnapshotReceiver receiver_;
};

}  // namespace ebbkv::cluster
