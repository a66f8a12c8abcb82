#include "client/region_cache.h"

namespace ebbkv::client {

std::optional<Location> RegionCache::Find(std::string_view key, Direction direction) const {
  const bool forward = direction == Direction::kForward;
  const absl::ReaderMutexLock lock(mutex_);
  const auto found = forward ? by_end_.upper_bound(key) : by_end_.lower_bound(key);
  if (found == by_end_.end()) return std::nullopt;
  const std::string& begin = found->second.range.begin;
  if (forward ? begin > key : begin >= key) return std::nullopt;
  return found->second;
}

void RegionCache::Insert(const Location& location) {
  const absl::MutexLock lock(mutex_);
  EraseOverlapping(location.range);
  by_end_.emplace(location.range.end, location);
}

void RegionCache::Forget(const Location& location) {
  const absl::MutexLock lock(mutex_);
  EraseOverlapping(location.range);
}

void RegionCache::EraseOverlapping(const KeyRange& range) {
  auto entry = by_end_.upper_bound(range.begin);
  while (entry != by_end_.end() && entry->second.range.begin < range.end) {
    entry = by_end_.erase(entry);
  }
}

}  // namespace ebbkv::client
