#pragma once

#include <cstddef>
#include <string_view>

#include "placement/cluster_state.h"

// What a step must not do. Each function names the broken rule, or returns nothing. `index` is the
// place of the step's region in the state, whose nodes must be numbered from 1.
namespace ebbkv::placement {

// The conditions that the replica layer sets.
std::string_view WhyImpossible(const ClusterState& state, size_t index, const Step& step);
// The scheduler's promises about majorities and the nodes that it gives work to.
std::string_view WhyUnsafe(const ClusterState& state, const Policy& policy, size_t index,
                           const Step& step);

// Null if it is the last.
const Region* RightOf(const ClusterState& state, size_t index);

}  // namespace ebbkv::placement
