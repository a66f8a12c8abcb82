#pragma once

#include <ebbkv_cluster.pb.h>

#include <optional>

#include "absl/status/status.h"
#include "cluster/region.h"

// How a change alters the shape of a region. These are pure functions.
namespace ebbkv::cluster {

// InvalidArgument, with cause and remedy, if a region of this shape cannot take the change.
absl::Status CheckChange(const pb::Shape& shape, const pb::Change& change);

// The change must have passed CheckChange(). A split gives the new region.
std::optional<pb::Region> ApplyChange(const pb::Change& change, pb::Shape& shape);

// The node whose role the change alters, if it is such a change.
std::optional<NodeId> NodeOf(const pb::Change& change);

}  // namespace ebbkv::cluster
