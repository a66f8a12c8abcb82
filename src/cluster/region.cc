#include "cluster/region.h"

#include <algorithm>

#include "kv/key.h"
#include "kv/lanes.h"
#include "mvcc/keys.h"

namespace ebbkv::cluster {

std::vector<KeyRange> ServedRanges(const pb::Region& region) {
  if (region.id() == kPlacementRegion) return {kv::Keyspace::Metadata().Range()};
  std::vector<KeyRange> ranges;
  for (const char key_class : kv::Keyspace::DataClasses()) {
    ranges.push_back(kv::InClass(key_class, {region.start(), region.end()}));
  }
  return ranges;
}

std::vector<KeyRange> DivisibleRanges(const pb::Region& region) {
  std::vector<KeyRange> ranges = ServedRanges(region);
  for (size_t i = ranges.size(); i-- > 0;) {
    if (!mvcc::IsKey(ranges[i].begin)) continue;
    ranges.push_back(mvcc::LockRange(ranges[i]));
    ranges.push_back(mvcc::HistoryRange(ranges[i]));
  }
  std::ranges::sort(ranges, {}, &KeyRange::begin);
  return ranges;
}

std::vector<KeyRange> StoredRanges(const pb::Region& region) {
  std::vector<KeyRange> ranges = DivisibleRanges(region);
  if (region.id() == kPlacementRegion) return ranges;
  for (const char lane_class : {storage::kChangesClass, storage::kAlarmsClass}) {
    ranges.push_back(kv::LanesAt(lane_class, {region.start(), region.end()}));
  }
  return ranges;
}

bool Contains(const pb::Region& region, std::string_view key) {
  return region.id() != kPlacementRegion && region.start() <= key &&
         (region.end().empty() || key < region.end());
}

bool Overlap(const pb::Region& a, const pb::Region& b) {
  if (a.id() == kPlacementRegion || b.id() == kPlacementRegion) return a.id() == b.id();
  return Contains(a, b.start()) || Contains(b, a.start());
}

const pb::Peer* PeerOn(const pb::Region& region, NodeId node) {
  const auto found = std::ranges::find(region.peers(), node, &pb::Peer::node);
  return found == region.peers().end() ? nullptr : &*found;
}

const pb::Peer* PeerWithId(const pb::Region& region, PeerId id) {
  const auto found = std::ranges::find(region.peers(), id, &pb::Peer::id);
  return found == region.peers().end() ? nullptr : &*found;
}

bool SameEpoch(const pb::Region& a, const pb::Region& b) {
  return a.version() == b.version() && a.conf_version() == b.conf_version();
}

bool HasRemoved(const pb::Region& region, PeerId peer) {
  return peer <= region.conf_version() && PeerWithId(region, peer) == nullptr;
}

bool HasAbsorbed(const pb::Region& newer, const pb::Region& old) {
  return newer.id() != old.id() && old.id() != kPlacementRegion &&
         newer.version() > old.version() && Contains(newer, old.start());
}

}  // namespace ebbkv::cluster
