#pragma once

#include <ebbkv_peer.pb.h>

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/synchronization/mutex.h"
#include "cluster/atlas.h"
#include "cluster/outbox.h"
#include "coordinator/office.h"
#include "placement/members.h"
#include "rpc/channel.h"

namespace ebbkv::coordinator {

// The streams that this node opens to each other member: one for Raft's packets, and one for calls,
// whose long replies thus hold up no heartbeat. Thread-safe.
class Peers final : public cluster::Transport {
 public:
  // The first three must outlive it.
  Peers(Office& office, placement::Members& members, cluster::Atlas& atlas, tls::Files tls)
      : office_(office), members_(members), atlas_(atlas), tls_(std::move(tls)) {}

  // Opens the streams that are missing, and gives up on the calls of nodes that have gone silent.
  // Call it ten times a second, on one thread.
  void Tick();
  // Ends all streams, and waits until all calls have been answered. Later ones are refused. Stop
  // calling Tick() first.
  void Stop();

  void Send(NodeId to, pb::Packet packet) override;

  // Does not wait. `node` may be this one. The reply is Elsewhere() if the call could not be sent,
  // and Unknown if it was sent but not answered. The atlas has been told the reply's sightings.
  void Ask(NodeId node, pb::Call call, Respond respond);
  pb::Reply AskAndWait(NodeId node, pb::Call call);
  // The other node to try for a region, or 0: its leader, and now and then one that may know
  // better. `entry` may be null.
  NodeId Choose(const cluster::Atlas::Entry* entry, int attempt) const;

  // A watch that `node` keeps is no longer needed.
  void Release(NodeId node, uint64_t token);

 private:
  class Line;

  struct Peer {
    std::string address;
    std::optional<rpc::Channel> channel;
    std::shared_ptr<Line> packets;
    std::shared_ptr<Line> calls;
    Steady::time_point not_before;  // After a refusal.
  };

  std::shared_ptr<Line> Find(NodeId node, std::shared_ptr<Line> Peer::* lane) const;
  void Tend(NodeId node, const std::string& address, std::shared_ptr<Line> Peer::* lane);
  void OnEnded(NodeId node, const absl::Status& status);
  // Each stream and each call counts, so that Stop() can wait for them. False once stopped.
  bool BeginWork();
  void EndWork();

  Office& office_;
  placement::Members& members_;
  cluster::Atlas& atlas_;
  const tls::Files tls_;

  mutable absl::Mutex mutex_;
  absl::flat_hash_map<NodeId, Peer> peers_ ABSL_GUARDED_BY(mutex_);
  int64_t work_ ABSL_GUARDED_BY(mutex_) = 0;
  bool stopped_ ABSL_GUARDED_BY(mutex_) = false;
};

}  // namespace ebbkv::coordinator
