#pragma once

#include <ebbkv_peer.pb.h>

#include <optional>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "cluster/atlas.h"
#include "coordinator/calls.h"
#include "placement/cluster_state.h"

namespace ebbkv::coordinator {

// What the leader of placement has been told about regions, and what it has asked of them. None of
// it is stored: the next leader starts with an empty one. It reads no clock. Not thread-safe.
class Ledger {
 public:
  // The regions at one moment. The vectors match.
  struct Picture {
    std::vector<cluster::Atlas::Found> entries;
    std::vector<placement::Region> regions;
    std::vector<bool> reported;  // By its leader, in this term.
    bool complete = true;        // There is no gap between them.

    std::optional<size_t> Find(RegionId id) const;
  };

  void Take(NodeId from, const pb::Report& report);
  // What that node has said as a leader no longer holds.
  void Doubt(NodeId node);

  // `entries` are all of an atlas.
  Picture Draw(std::vector<cluster::Atlas::Found> entries, Steady::time_point now);

  // The region gets no other step until it changes, or some time after the reply.
  void NoteSent(const placement::Step& step, const pb::Sighting& region);
  void NoteReply(const pb::Order& order, bool ok, Steady::time_point now);

  void RequestMerge(const pb::Region& left, Steady::time_point now);
  // The operator has chosen its leader, which balancing leaves alone for a while.
  void Pin(RegionId region, Steady::time_point now);
  bool IsPinned(RegionId region, Steady::time_point now) const;
  // Steps that remove the learners which have failed to catch up for too long.
  std::vector<placement::Step> GiveUpLearners(const Picture& picture, Steady::time_point now) const;

 private:
  struct Sent {
    placement::Step step;
    uint64_t version;
    uint64_t conf_version;
    uint64_t term;
    Steady::time_point until = Steady::time_point::max();
  };

  struct Notes {
    pb::Standing standing;
    NodeId reporter = 0;
    double load = 0;
    uint64_t version = 0;
    uint64_t conf_version = 0;
    Steady::time_point reshaped_at;
    Steady::time_point changed_at;
    NodeId leaving = 0;
    std::optional<Sent> sent;
    Steady::time_point merge_requested_until;
    Steady::time_point pinned_until;
  };

  static void CatchUp(const pb::Sighting& sighting, Steady::time_point now, Notes& notes);

  absl::flat_hash_map<RegionId, Notes> notes_;
};

}  // namespace ebbkv::coordinator
