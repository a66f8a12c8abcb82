#pragma once

#include <functional>
#include <map>
#include <memory>
#include <vector>

#include "cluster/sim_cluster.h"
#include "coordinator/transactions.h"

namespace ebbkv::coordinator {

// Stands in for a node's Router in a simulation, with the real Transactions on top. It knows of a
// region only once it has sent there, and its clock starts out behind.
class SimRouter final : public kv::Gateway {
 public:
  enum class Fate : uint8_t {
    kArrives,
    kIsHeld,      // It is asked about again in the next step.
    kLosesReply,  // Its sender is told Unknown, as for the next.
    kStrays,      // It arrives up to four seconds later.
  };

  // It has to outlive what `sim` has yet to answer.
  SimRouter(cluster::SimCluster& sim, uint64_t seed)
      : sim_(sim), transactions_(*this, atlas_, time_, seed) {}

  void Submit(std::span<kv::Request> batch, kv::Done done) override;
  void Traverse(kv::Traversal& /*traversal*/, kv::Finished /*done*/) override { FAIL(); }
  // `done` gets the request back.
  void Send(kv::Request request, std::function<void(kv::Request&)> done);
  Transactions& transactions() { return transactions_; }

  // Call it before each step of the simulation.
  void Step();
  // From now on it sends nothing, and answers all with Unknown.
  void Die() { dead_ = true; }

  // Of each request that is on its way to one region.
  std::function<Fate(const kv::Request&)> fate = [](const kv::Request&) { return Fate::kArrives; };

 private:
  struct Parcel {
    kv::Request* request;
    kv::Done done;
    Time give_up_at;
  };

  void Route(Parcel parcel);
  void Deliver(Parcel parcel, cluster::NodeId server, bool loses_reply);
  void Stray(const kv::Request& request);

  cluster::SimCluster& sim_;
  ManualClock clock_{kStart};
  TimeKeeper time_{clock_, kStart - 1h, TimeKeeper::Told()};
  cluster::Atlas atlas_;
  Transactions transactions_;
  absl::Mutex mutex_;  // Range reads end on threads of their own.
  std::vector<Parcel> waiting_;
  std::multimap<Time, std::shared_ptr<kv::Request>> strays_;
  bool dead_ = false;
};

}  // namespace ebbkv::coordinator
