#pragma once

#include <ebbkv_cluster.pb.h>

#include <utility>

#include "absl/container/btree_map.h"
#include "cluster/region.h"

namespace ebbkv::cluster {

// Carries packets between nodes. It may lose, repeat, delay and reorder them, but not alter them.
class Transport {
 public:
  virtual ~Transport() = default;

  // Does not wait. It drops what it has no room for.
  virtual void Send(NodeId to, pb::Packet packet) = 0;
};

// The two ends of a conversation about a region.
struct Link {
  RegionId region;
  PeerId ours;
  PeerId theirs;
  NodeId node;  // Theirs.
};

// Gathers what all the regions of a node have for each other node. Not thread-safe.
class Outbox {
 public:
  // The caller fills in the body, before its next call.
  pb::Envelope& Add(const Link& link) {
    pb::Envelope& envelope = *packets_[link.node].add_envelopes();
    envelope.set_region(link.region);
    envelope.set_from(link.ours);
    envelope.set_to(link.theirs);
    return envelope;
  }

  // Makes sure that `node` gets a packet, if only an empty one.
  void Greet(NodeId node) { packets_[node]; }

  // The packets have envelopes alone.
  absl::btree_map<NodeId, pb::Packet> Take() { return std::exchange(packets_, {}); }

 private:
  absl::btree_map<NodeId, pb::Packet> packets_;
};

}  // namespace ebbkv::cluster
