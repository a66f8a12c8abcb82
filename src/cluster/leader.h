#pragma once

#include <ebbkv_cluster.pb.h>

#include <memory>
#include <optional>
#include <variant>
#include <vector>

#include "cluster/context.h"
#include "cluster/state_machine.h"
#include "cluster/tenure.h"
#include "raft/group.h"

namespace ebbkv::cluster {

struct TransferTo {
  NodeId node;
};
// What can be asked of a leader, beside reads and writes.
using Order = std::variant<pb::Change, TransferTo>;

// Feeds a tenure's requests, and orders, to a Raft group. It has one entry in flight at a time, so
// each is worked out from a state that has all the earlier ones.
class Leader {
 public:
  // Whether a leader can begin: the group leads and has applied its whole log.
  static bool CanBegin(const raft::Group::Status& status, const StateMachine& machine);

  // All four must outlive it.
  Leader(Context& context, Home& home, raft::Group& group, const StateMachine& machine);
  // Ends the tenure, and answers all that waits.
  ~Leader();

  // Answers what has been applied and confirmed. False if the tenure is over.
  bool Settle();
  // Starts what can be started.
  void Proceed();
  void OnConfirmed(const raft::Output::Confirmation& confirmation);

  // Aborted if it has an order already. `done` may be called before this returns.
  void Give(Order order, Finished done);

  bool idle() const;
  // Some key may have expired, and the floor has been still for long enough.
  bool FloorIsDue() const;
  const std::shared_ptr<Tenure>& tenure() const { return tenure_; }

 private:
  struct Flight {
    raft::Index index;
    Finished done;
  };
  struct Reads {
    uint64_t id;
    std::optional<raft::Index> index;  // Once confirmed.
    std::vector<Finished> waiting;
  };

  void Propose(const pb::Entry& entry, Finished done);
  void Obey(const Order& order, Finished done);
  absl::Status BequeathTerms(pb::Entry& split) const;
  absl::Status CheckPeers(const pb::Change& change) const;
  absl::Status CheckCaughtUp(const pb::Peer& peer) const;
  pb::Entry EmptyEntry() const;

  Context& context_;
  const Home& home_;
  raft::Group& group_;
  const StateMachine& machine_;
  const raft::Term term_;
  const uint64_t version_;
  const std::shared_ptr<Tenure> tenure_;

  std::optional<std::pair<Order, Finished>> order_;
  std::optional<Flight> flight_;
  std::optional<Reads> reads_;  // One round at a time; those that come meanwhile share the next.
  std::vector<Finished> next_reads_;
};

}  // namespace ebbkv::cluster
