#pragma once

#include <ebbkv_cluster.pb.h>

#include <memory>
#include <optional>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "cluster/context.h"
#include "cluster/leader.h"
#include "cluster/state_machine.h"
#include "raft/group.h"

namespace ebbkv::cluster {

// A region that this node serves.
struct Led {
  std::shared_ptr<const pb::Region> region;
  std::shared_ptr<Tenure> tenure;
  raft::Term term;
  bool merging;
  std::vector<NodeId> lagging;  // Those that need a snapshot, or are far from the end of the log.
};

// One region on one node: joins its Raft group to its state machine, its leader and the network.
//
// An idle region sleeps: its replicas stop ticking until a message, a request, or news of one of
// their nodes wakes them.
class Replica {
 public:
  // `record` has to be durable. `context` and `home` must outlive the replica.
  Replica(Context& context, Home& home, pb::Record record, bool campaign);
  ~Replica();

  // These only note what is to be done, and touch the replica.
  void Tick();
  void Receive(const Link& link, const pb::Envelope& envelope);
  // The node has come back or restarted, or else has been silent for that long.
  void OnNewsOf(NodeId node, int silent_ticks);
  void Give(Order order, Finished done);
  void ReportSnapshot(PeerId peer, raft::Index installed);

  // A round is these three calls, with the log store committed before the last. It stops after the
  // first if that leaves the replica removed(), and after the second if that is false.
  absl::Status Work();
  bool BeginRound();
  void EndRound();

  // Cuts the log where it had been applied at the previous call, but not past `limit`. The store
  // has to have been synced in between.
  void CutLog(raft::Index limit);
  // Whether the log can bring it to that state, so that it needs no snapshot.
  bool CanReach(const pb::Progress& progress) const;

  std::optional<Led> Describe() const;
  const pb::Record& record() const { return machine_.record(); }
  const pb::Region& region() const { return machine_.region(); }
  PeerId peer() const { return peer_; }
  bool asleep() const { return asleep_; }
  bool removed() const { return PeerWithId(region(), peer_) == nullptr; }

 private:
  Link LinkTo(const pb::Peer& peer) const { return {region().id(), peer_, peer.id(), peer.node()}; }
  // Calls `fill` with an envelope for each other peer.
  void TellPeers(absl::FunctionRef<void(pb::Envelope&)> fill);
  NodeId NodeOfPeer(PeerId peer) const;
  void SendMessages();
  void StayAwake();
  void Wake();
  bool CanApply() const;
  bool CanSleep() const;
  void TickAwake();
  void Resign();
  void DriveMerge();
  void UpdateListing();

  Context& context_;
  Home& home_;
  raft::Log& log_;
  const PeerId peer_;
  StateMachine machine_;
  raft::Group group_;
  std::unique_ptr<Leader> leader_;
  raft::Output output_;
  std::vector<PeerId> behind_the_log_;
  // Peers that have written to us, and that our region may not list yet.
  absl::flat_hash_map<PeerId, NodeId> strangers_;
  Directory::Listing listing_;
  raft::Index cut_mark_ = 0;

  uint64_t ticks_;  // Starts anywhere, so that replicas do their chores at different times.
  bool asleep_ = false;
  bool sleepy_ = false;
  uint64_t asked_at_ = 0;  // When it last asked its neighbour to freeze.
  int idle_ticks_ = 0;
  int eager_ticks_;
};

}  // namespace ebbkv::cluster
