#pragma once

#include <ebbkv_cluster.pb.h>

#include <cstdint>
#include <vector>

#include "absl/container/btree_map.h"
#include "base/time_keeper.h"
#include "cluster/region.h"

namespace ebbkv::cluster {

// What a node knows of the other members: whether they are up, and what their clocks say. From the
// clocks it sets the node's time. Not thread-safe.
class Neighbors {
 public:
  // A member counts as down after this many ticks without a packet.
  static constexpr int kSilentTicks = 6;

  // `clock` and `time` must outlive it.
  Neighbors(const Clock& clock, TimeKeeper& time, bool knows_time)
      : clock_(clock), time_(time), knows_time_(knows_time) {}

  void SetMembers(const pb::Membership& membership);
  // True if the sender had been down, or has restarted.
  bool Hear(const pb::Packet& packet);
  // Gives the members that have just come to count as down.
  std::vector<NodeId> Tick();

  // True of this node itself.
  bool IsUp(NodeId node) const;
  // Until then the node's time is only its floor, and no deadline may be worked out from it.
  bool knows_time() const { return knows_time_; }

 private:
  struct Member {
    uint64_t incarnation = 0;
    int silent_ticks = kSilentTicks;
    std::chrono::nanoseconds wall_offset{};  // Its wall clock less our elapsed time.
  };

  void FollowMajority();

  const Clock& clock_;
  TimeKeeper& time_;
  NodeId self_ = 0;
  absl::btree_map<NodeId, Member> others_;
  bool knows_time_;
};

}  // namespace ebbkv::cluster
