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

void Directory::List(Listing listing) {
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
