#pragma once

#include <ebbkv_cluster.pb.h>

#include "cluster/context.h"

namespace ebbkv::cluster {

enum class MergeStep : uint8_t {
  kAskToFreeze,
  kAbsorb,
  kRelease,  // The neighbour will never freeze for this merge.
};

// What the leader of a region that is expecting has to do next, going by the replica of the
// neighbour on its own node. A frozen region never changes again, and an epoch never comes back, so
// any replica's word is proof, however far behind it is.
inline MergeStep NextMergeStep(const pb::Shape& left, const Context& context, const Home& home) {
  const pb::Region& expected = left.expecting();
  const pb::Record* right = home.RecordOf(expected.id());
  if (right == nullptr) {
    const PeerId peer = PeerOn(expected, context.node)->id();
    return context.catalog.Grave(expected.id(), peer) != nullptr ? MergeStep::kRelease
                                                                 : MergeStep::kAskToFreeze;
  }
  const pb::Region& region = right->shape().region();
  if (region.version() > expected.version() || region.conf_version() > expected.conf_version()) {
    return MergeStep::kRelease;
  }
  if (!IsFrozen(right->shape())) return MergeStep::kAskToFreeze;
  // Otherwise it is what an earlier merge has left behind here, and its data is old.
  return right->shape().frozen_for() == left.region().version() ? MergeStep::kAbsorb
                                                                : MergeStep::kRelease;
}

}  // namespace ebbkv::cluster
