#include "cluster/directory.h"

#include <iterator>
#include <utility>

#include "storage/record.h"

namespace ebbkv::cluster {

std::optional<Directory::Listing> Directory::Locate(std::string_view stored_key) const {
  const absl::ReaderMutexLock lock(mutex_);
  if (stored_key.starts_with(storage::kMetadataClass)) return placement_;
  const std::string_view key = stored_key.substr(1);
  const auto next = by_start_.upper_bound(key);
  if (next == by_start_.begin()) return std::nullopt;
  const Listing& listing = std::prev(next)->second;
  return Contains(*listing.region, key) ? std::optional(listing) : std::nullopt;
}

std::vector<RegionId> Directory::Overlapping(const pb::Region& region) const {
  const absl::ReaderMutexLock lock(mutex_);
  std::vector<RegionId> ids;
  if (region.id() == kPlacementRegion) {
    if (placement_) ids.push_back(kPlacementRegion);
    return ids;
  }
  auto it = by_start_.upper_bound(region.start());
  if (it != by_start_.begin() && Overlap(region, *std::prev(it)->second.region)) --it;
  for (; it != by_start_.end() && Overlap(region, *it->second.region); ++it) {
    ids.push_back(it->second.region->id());
  }
  return ids;
}

std::vector<Directory::Listing> Directory::Served() const {
  const absl::ReaderMutexLock lock(mutex_);
  std::vector<Listing> served;
  for (const auto& [start, listing] : by_start_) {
    if (listing.tenure != nullptr) served.push_back(listing);
  }
  return served;
}

void Directory::List(Listing listing, uint64_t term) {
  pb::Sighting sighting;
  *sighting.mutable_region() = *listing.region;
  sighting.set_leader(listing.leader);
  sighting.set_term(term);
  atlas_.Note(sighting);

  const absl::MutexLock lock(mutex_);
  if (listing.region->id() == kPlacementRegion) {
    placement_ = std::move(listing);
  } else {
    Listing& place = by_start_[listing.region->start()];
    place = std::move(listing);
  }
}

void Directory::Remove(const pb::Region& region) {
  const absl::MutexLock lock(mutex_);
  if (region.id() == kPlacementRegion) {
    placement_.reset();
  } else {
    by_start_.erase(region.start());
  }
}

}  // namespace ebbkv::cluster
