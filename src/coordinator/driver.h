#pragma once

#include <ebbkv_peer.pb.h>

#include <atomic>
#include <functional>
#include <optional>
#include <vector>

#include "base/thread_pool.h"
#include "coordinator/ledger.h"
#include "coordinator/local_regions.h"
#include "coordinator/peers.h"
#include "coordinator/registry.h"
#include "coordinator/settings.h"

namespace ebbkv::coordinator {

// Does placement's work while this node leads its region: takes the nodes' reports, runs the
// scheduler, sends its orders, and serves the operator. Thread-safe, and no method waits.
class Driver {
 public:
  // All of it must outlive the driver.
  struct Parts {
    const Settings& settings;
    const LogSink& log;
    const placement::Members& members;
    cluster::Atlas& atlas;
    const LocalRegions& local;
    Peers& peers;
    std::function<void(const pb::Roster&)> adopt;  // Is given each new roster.
  };

  explicit Driver(Parts parts) : parts_(std::move(parts)) {}

  // For the calls that are meant for the leader of placement.
  void Answer(pb::Call call, Respond respond);
  // Schedules, if anything has changed. Call it ten times a second.
  void Tick();

 private:
  // What a node has last said of itself.
  struct Vitals {
    int64_t capacity_bytes;
    int64_t free_bytes;
    bool retiring;
  };

  // One tenure of placement's region.
  struct Reign {
    Registry registry;
    uint64_t id;
    Ledger ledger;
    absl::flat_hash_map<NodeId, Vitals> vitals;  // Of those that have reported.
    Steady::time_point began = Steady::now();
    Steady::time_point next_round;
    uint64_t atlas_revision = 0;
  };

  struct View {
    Ledger::Picture picture;
    placement::ClusterState state;
  };

  // The rest run on the driver's thread. False unless this node leads placement.
  bool Resume();
  bool IsCallingRoll() const;
  View Look();
  absl::Status Serve(const pb::Call& call, pb::Reply& reply, Respond& respond);
  absl::Status Brief(const pb::Report& report, pb::Reply& reply);
  absl::Status Admit(const pb::Node& node, pb::Membership& admission);
  absl::Status SetIntent(NodeId id, pb::Node::Intent intent);

  absl::Status RunRound();
  bool IsHeldBack(const placement::Step& step, const View& view) const;
  void Send(const placement::Step& step, const pb::Sighting& region, pb::Order order,
            Respond respond);

  // These are in operations.cc. Those that take `respond` call it themselves, unless they fail.
  absl::Status Operate(const v1::Operation& operation, pb::Reply& reply, Respond& respond);
  absl::Status Split(const v1::Operation::Split& split, const View& view, Respond& respond);
  absl::Status Transfer(const v1::Operation::Transfer& transfer, const View& view,
                        Respond& respond);

  const Parts parts_;
  std::optional<Reign> reign_;
  std::atomic<bool> tick_queued_ = false;
  ThreadPool thread_{"ebbkv-placement", 1};
};

}  // namespace ebbkv::coordinator
