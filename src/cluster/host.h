#pragma once

#include <ebbkv_cluster.pb.h>

#include <memory>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/status/statusor.h"
#include "cluster/context.h"
#include "cluster/replica_set.h"

namespace ebbkv::cluster {

// Makes a store, with all the data that it holds, the one member of a new cluster. Nothing else may
// be writing to it.
absl::Status FoundCluster(storage::Store& store, const pb::Membership& membership);
// FailedPrecondition if the store has ever been written to.
absl::Status CheckUnused(const storage::Store& store);
// Makes a store that has never been written to a member with no replicas.
absl::Status JoinCluster(storage::Store& store, const pb::Membership& membership);

// Runs all the replicas of one member of a cluster. It has no thread, timer or socket: the loop
// calls it, and calls Advance() after each run of tasks and calls.
class Host {
 public:
  static absl::StatusOr<std::unique_ptr<Host>> Open(const Surroundings& surroundings);
  // Call Stop() first, and let the executors run dry.
  ~Host() = default;

  // Thread-safe.
  const Directory& directory() const { return context_.directory; }
  TimeKeeper& time() { return context_.time; }

  // Call this every kTick. After a stall, do not make up for the missed ones.
  void Tick();
  void Receive(const pb::Packet& packet);
  // Gives a round to each replica that has work, with one sync for them all. True if it should be
  // called again at once.
  bool Advance();

  // `done` is called on the loop, and perhaps before these return. NotServedHere() unless this
  // node leads the region. A transfer or merge has then only begun, and may yet come to nothing.
  void Give(RegionId region, Order order, Finished done);
  void MergeWithRightNeighbor(RegionId region, Finished done);

  // The nodes that it greets, and whose clocks count. It stores `roster` with them.
  void SetMembers(const std::vector<NodeId>& members, const pb::Roster& roster = {});
  const pb::Membership& membership() const { return membership_; }
  // The regions that it serves: all, or those that have had a round since the last call.
  std::vector<Led> Survey(bool all);
  // See ReplicaSet::Learn().
  void Learn(const pb::Region& newer) { replicas_.Learn(newer); }

  // Answers all that waits. A failure of the disk does this too, as the node could not keep its
  // word to its groups.
  void Stop() { replicas_.Stop(absl::CancelledError("the node is stopping")); }
  const absl::Status& failure() const { return replicas_.failure(); }
  const ReplicaSet& replicas() const { return replicas_; }

 private:
  explicit Host(const Surroundings& surroundings) : context_(surroundings), replicas_(context_) {}

  absl::Status RunRound();
  void Flush();
  void SweepLogs();

  Context context_;
  ReplicaSet replicas_;
  pb::Membership membership_;
  const uint64_t incarnation_ = context_.random();
  uint64_t ticks_ = 0;
  std::chrono::nanoseconds swept_at_ = context_.options.clock->Elapsed();
  bool syncing_ = false;
  absl::flat_hash_set<RegionId> unsurveyed_;
};

}  // namespace ebbkv::cluster
