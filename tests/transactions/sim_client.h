#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "transactions/fibers.h"
#include "transactions/sim_router.h"
#include "transactions/workloads.h"
#include "txn/resolver.h"

namespace ebbkv::txn {

using coordinator::Exchange;
using coordinator::SimRouter;

// The `txn` layer of one node in a simulation, and what its clients share.
struct TxnStage {
  // Both have to outlive it.
  TxnStage(cluster::SimCluster& sim, SimRouter& router);

  uint64_t Roll(uint64_t sides) const { return sim.random() % sides; }
  // For a fiber.
  void Sleep(Millis duration);
  // Call it before each step of the simulation.
  void Step();

  cluster::SimCluster& sim;
  Fibers fibers;
  ManualClock clock{kStart};
  Courier courier;
  Resolver resolver{courier};
  bool clients_die = false;
  std::map<std::string, int> tally;  // What has happened, and how often.
};

// One transaction, on a fiber, as TiKV's clients run it. It chooses at random between optimistic
// and pessimistic, and between one phase, async and two.
class SimClient {
 public:
  explicit SimClient(TxnStage& stage) : stage_(stage) {}

  // Reads for each Get and adds to `seen`, or else reads, changes and writes the commands' keys.
  Exchange::Outcome Run(const std::vector<kv::Command>& commands,
                        std::vector<std::optional<std::string>>& seen);
  // After a Run() that has only read: false if its snapshot now shows something else.
  bool FindsTheSameAgain();

 private:
  using Values = std::map<std::string, std::optional<std::string>>;

  bool Dies() const { return stage_.clients_die && stage_.Roll(40) == 0; }
  // Sends the step again after each lock that it has met and resolved. Empty after an error.
  std::optional<Reply> Insist(mvcc::Command step);
  std::vector<mvcc::Row> LocksToResolve(const mvcc::Command& step, const Reply& reply);
  // False while the lock lives, unless the snapshot can pass it.
  bool Resolve(const std::string& key, const mvcc::Lock& lock, mvcc::Snapshot* snapshot);
  std::optional<Values> Read();
  std::optional<Values> Lock();
  void Change(const kv::Command& command, const Values& before);
  Exchange::Outcome Commit();
  Exchange::Outcome GiveUp();
  Stamp CommitPrimary();  // Unset if it fails.
  void CommitAll(Stamp commit);

  TxnStage& stage_;
  mvcc::Lock lock_;
  std::vector<std::string> keys_;  // The first is the primary.
  Values values_;
  bool in_doubt_ = false;  // A step that decides has had an unknown outcome.
};

}  // namespace ebbkv::txn
