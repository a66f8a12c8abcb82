#pragma once

#include <ebbkv_cluster.pb.h>

#include <atomic>
#include <chrono>
#include <cstdint>
#include <memory>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "absl/synchronization/mutex.h"
#include "kv/key.h"
#include "placement/cluster_state.h"

namespace ebbkv::placement {

inline kv::Key RosterKey() { return {kv::Keyspace::Metadata(), "roster"}; }

// The nodes of the cluster as this one knows them: who they are, where, and whether they are up.
// Thread-safe.
class Members {
 public:
  using Roster = cluster::pb::Roster;

  // A node alone has this id, and keeps it if it founds a cluster.
  static constexpr NodeId kFounder = 1;

  // It starts as a node alone, whose roster is empty.
  explicit Members(uint64_t cluster) : cluster_(cluster) {}
  void Enter(const cluster::pb::Membership& membership);

  // 0 while a member is starting. It can answer no client then.
  uint64_t cluster() const { return cluster_; }
  NodeId self() const { return self_; }
  // The node that last led placement, or kNoNode.
  NodeId leader() const { return leader_; }
  void set_leader(NodeId leader) { leader_ = leader; }

  std::shared_ptr<const Roster> roster() const;
  // False, with nothing changed, unless it is newer.
  bool Adopt(const Roster& roster);

  // What a node says of its own address counts for more than the roster.
  void NoteAddress(NodeId node, std::string address);
  // Of the other nodes that have not been removed.
  absl::flat_hash_map<NodeId, std::string> Addresses() const;

  // False if the node has been removed.
  bool Hear(NodeId node);
  // Whether there is a connection to it for calls.
  void SetLinked(NodeId node, bool linked);
  // No longer than this node has known of it.
  Millis SilentFor(NodeId node) const;
  // It is linked, and has only just been heard. True of this node itself.
  bool IsUp(NodeId node) const;

 private:
  using Steady = std::chrono::steady_clock;

  struct Other {
    std::string address;
    bool address_is_own_word = false;
    bool removed = false;
    bool linked = false;
    Steady::time_point heard_at = Steady::now();
  };

  std::atomic<uint64_t> cluster_;
  std::atomic<NodeId> self_ = kFounder;
  std::atomic<NodeId> leader_ = kNoNode;
  mutable absl::Mutex mutex_;
  std::shared_ptr<const Roster> roster_ ABSL_GUARDED_BY(mutex_) = std::make_shared<Roster>();
  absl::flat_hash_map<NodeId, Other> others_ ABSL_GUARDED_BY(mutex_);
};

// Null if the roster has no such node.
const cluster::pb::Node* NodeIn(const Members::Roster& roster, NodeId id);
inline bool IsRemoved(const cluster::pb::Node& node) {
  return node.intent() == cluster::pb::Node::REMOVE;
}

}  // namespace ebbkv::placement
