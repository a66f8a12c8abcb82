#pragma once

#include <ebbkv_cluster.pb.h>

#include <cstdint>
#include <string_view>
#include <vector>

#include "base/key_range.h"
#include "base/placement_region.h"

// What can be told from the description of a region.
namespace ebbkv::cluster {

using NodeId = uint64_t;
using RegionId = uint64_t;
using PeerId = uint64_t;

using ebbkv::kPlacementRegion;
// Holds all clients' keys at first, and the lowest of them ever after.
inline constexpr RegionId kFirstDataRegion = 2;

// One for each class of the keys that requests name.
std::vector<KeyRange> ServedRanges(const pb::Region& region);
// Those, and the locks and history of transactions: all that a split divides. They are in order.
std::vector<KeyRange> DivisibleRanges(const pb::Region& region);
// Those, and then the lanes of feeds.
std::vector<KeyRange> StoredRanges(const pb::Region& region);
// `key` is without its class.
bool Contains(const pb::Region& region, std::string_view key);
bool Overlap(const pb::Region& a, const pb::Region& b);

// Each is null if there is none.
const pb::Peer* PeerOn(const pb::Region& region, NodeId node);
const pb::Peer* PeerWithId(const pb::Region& region, PeerId id);

inline bool IsFrozen(const pb::Shape& shape) { return shape.frozen_for() != 0; }

bool SameEpoch(const pb::Region& a, const pb::Region& b);
// Whether `region` is from after `peer` was added and removed.
bool HasRemoved(const pb::Region& region, PeerId peer);
// Whether `newer` shows that `old` has been merged away: a region holds its start while it lives.
bool HasAbsorbed(const pb::Region& newer, const pb::Region& old);

}  // namespace ebbkv::cluster
