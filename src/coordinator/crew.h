#pragma once

#include <ebbkv_peer.pb.h>

#include <atomic>
#include <functional>
#include <memory>
#include <vector>

#include "base/periodic_thread.h"
#include "coordinator/desk.h"
#include "coordinator/driver.h"
#include "coordinator/grievances.h"
#include "coordinator/liaison.h"
#include "coordinator/router.h"

namespace ebbkv::coordinator {

// All that runs in a member of a cluster, wired together. Thread-safe.
class Crew final : public Office {
 public:
  // All five must outlive it. Its router holds requests back until Start().
  Crew(kv::Node& node, placement::Placement& placement, const Settings& settings,
       Grievances& grievances, Desk& desk);

  // The node's store has to be a member's. `describe` gives this node as it is now, from what the
  // roster has. Call it once.
  absl::Status Start(bool was_alone, absl::FunctionRef<pb::Node(const pb::Node& listed)> describe);
  void Stop();
  bool started() const { return started_; }

  kv::Gateway& router() { return router_; }
  Liaison& liaison() { return liaison_; }
  const cluster::Atlas& atlas() const { return atlas_; }
  Peers& peers() { return peers_; }
  const LocalRegions& local() const { return local_; }
  // Valid once it has started.
  const pb::Node& self() const { return self_; }
  // Why its replicas have stopped, or OK.
  absl::Status failure() const;

  // Takes a roster if it is newer.
  void Adopt(const pb::Roster& roster);

  pb::Frame::Hello HelloTo(NodeId node) const override;
  absl::Status Greet(const pb::Frame::Hello& hello) override;
  absl::Status Receive(NodeId from, pb::Packet packet) override;
  void Answer(pb::Call call, std::shared_ptr<WatchTable> watches, Respond respond) override;
  void OnRefused(NodeId by, const std::string& address, const absl::Status& why) override;

 private:
  void Publish(const pb::Sighting& sighting);
  void NoteFailure();
  // Leaves a file that says so, for whatever restarts the node.
  absl::Status NoteRemoval(NodeId self) const;

  kv::Node& node_;
  placement::Placement& placement_;
  placement::Members& members_ = placement_.members;
  const Settings& settings_;
  Grievances& grievances_;
  Desk& desk_;
  pb::Node self_;
  std::atomic<bool> started_ = false;
  mutable absl::Mutex mutex_;
  absl::Status failure_ ABSL_GUARDED_BY(mutex_);

  // Each uses only those above it.
  cluster::Atlas atlas_;
  Peers peers_;
  LocalRegions local_{atlas_};
  Router router_;
  Foreman foreman_{node_, local_};
  Liaison liaison_;
  ThreadPool workers_{"ebbkv-orders", 4};
  Driver driver_;
  std::vector<std::unique_ptr<PeriodicThread>> upkeep_;
};

// PermissionDenied, with the remedy.
absl::Status HasBeenRemoved(NodeId node);

}  // namespace ebbkv::coordinator
