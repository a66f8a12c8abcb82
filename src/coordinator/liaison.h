#pragma once

#include <ebbkv_peer.pb.h>

#include <atomic>
#include <functional>

#include "coordinator/foreman.h"
#include "coordinator/peers.h"
#include "placement/placement.h"

namespace ebbkv::coordinator {

// Keeps one member and placement in step: reports to its leader, and takes in its briefings.
class Liaison {
 public:
  // All of it must outlive the liaison.
  struct Parts {
    kv::Node& node;
    placement::Placement& placement;
    const cluster::Atlas& atlas;
    const LocalRegions& local;
    Foreman& foreman;
    Peers& peers;
    std::function<void(const pb::Roster&)> adopt;
  };

  explicit Liaison(Parts parts) : parts_(std::move(parts)) {}

  // Reports if there is news, or has been none for a while, and waits for the briefing. Call it ten
  // times a second, on one thread.
  void Report(const pb::Node& self);

  // Has placement move this node's leaders away, and give it none for some minutes. Thread-safe.
  void Retire();

  // Waits for the reply of placement's leader, which it looks for up to `patience`. Thread-safe.
  absl::StatusOr<pb::Reply> AskLeader(const pb::Call& call, Millis patience) const;

 private:
  pb::Reply AskOnce(const pb::Call& call, int attempt) const;

  const Parts parts_;
  pb::Briefing briefing_;
  uint64_t reported_revision_ = 0;  // Of our own atlas.
  int failures_ = 0;
  Steady::time_point next_report_;
  Steady::time_point next_reload_;
  std::atomic<Steady::time_point> retiring_until_;
};

}  // namespace ebbkv::coordinator
