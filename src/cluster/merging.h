#pragma once

#include <ebbkv_cluster.pb.h>

#include "cluster/context.h"

namespace ebbkv::cluster {

enum class MergeStep : uint8_t {
  kAskToFreeze,
  kAbsorb,
  kRelease,  // The neighbour will never freeze.
};

// What the leader of a region that expects `expected` has to do next, going by the replica of that
// neighbour on its own node. A frozen region never changes again, and an epoch never comes back, so
// any replica's word is proof, however far behind it is.
inline MergeStep NextMergeStep(const pb::Region& expected, const Context& context,
                               const Home& home) {
  const pb::Record* source = home.RecordOf(expected.id());
  if (source == nullptr) {
    const bool removed =
        context.catalog.Grave(expected.id(), PeerOn(expected, context.node)->id()) != nullptr;
    return removed ? MergeStep::kRelease : MergeStep::kAskToFreeze;
  }
  const pb::Region& region = source->shape().region();
  if (region.version() > expected.version() || region.conf_version() > expected.conf_version()) {
    return MergeStep::kRelease;
  }
  return source->shape().frozen() ? MergeStep::kAbsorb : MergeStep::kAskToFreeze;
}

}  // namespace ebbkv::cluster
