#include "cluster/atlas.h"

#include <algorithm>
#include <iterator>
#include <optional>
#include <utility>

#include "storage/record.h"

namespace ebbkv::cluster {
namespace {

// Empty if `seen` adds nothing. Both are of one region.
std::optional<pb::Sighting> Improve(const pb::Sighting& known, const pb::Sighting& seen) {
  const auto epoch = [](const pb::Sighting& sighting) {
    return std::pair(sighting.region().version(), sighting.region().conf_version());
  };
  const bool reshaped = epoch(seen) > epoch(known);
  const bool elected = seen.leader() != 0 && (known.leader() == 0 || seen.term() > known.term());
  if (!reshaped && !elected) return std::nullopt;
  pb::Sighting best = elected ? seen : known;
  *best.mutable_region() = (reshaped ? seen : known).region();
  return best;
}

bool IsMetadata(std::string_view stored_key) {
  return stored_key.starts_with(storage::kMetadataClass);
}

}  // namespace

Atlas::Regions::const_iterator Atlas::From(std::string_view key) const {
  const auto next = by_start_.upper_bound(key);
  const bool inside = next != by_start_.begin() && Contains(std::prev(next)->second->region(), key);
  return inside ? std::prev(next) : next;
}

Atlas::Found Atlas::Enter(pb::Sighting sighting) {
  listener_(sighting);
  std::vector<KeyRange> ranges = ServedRanges(sighting.region());
  return std::make_shared<Entry>(std::move(sighting), std::move(ranges), ++revision_);
}

void Atlas::Note(const pb::Sighting& sighting) {
  const absl::MutexLock lock(mutex_);
  const bool is_placement = sighting.region().id() == kPlacementRegion;
  std::optional<pb::Sighting> best = sighting;
  if (is_placement) {
    if (placement_ != nullptr) best = Improve(placement_->sighting, sighting);
    if (best) placement_ = Enter(*std::move(best));
    return;
  }
  const auto same = by_start_.find(sighting.region().start());
  if (same != by_start_.end() && same->second->region().id() == sighting.region().id()) {
    best = Improve(same->second->sighting, sighting);
  }
  if (!best) return;

  const pb::Region& region = best->region();
  const auto first = From(region.start());
  auto last = first;
  for (; last != by_start_.end() && Overlap(region, last->second->region()); ++last) {
    const pb::Region& other = last->second->region();
    if (other.id() != region.id() && other.version() >= region.version()) return;
  }
  by_start_.erase(first, last);
  const Found entry = Enter(*std::move(best));
  by_start_.emplace(entry->region().start(), entry);
}

std::vector<Atlas::Found> Atlas::Since(uint64_t revision) const {
  std::vector<Found> changed;
  if (revision >= revision_) return changed;
  const absl::ReaderMutexLock lock(mutex_);
  if (placement_ != nullptr && placement_->revision > revision) changed.push_back(placement_);
  for (const auto& [start, entry] : by_start_) {
    if (entry->revision > revision) changed.push_back(entry);
  }
  return changed;
}

Atlas::Found Atlas::Locate(std::string_view stored_key) const {
  const absl::ReaderMutexLock lock(mutex_);
  if (IsMetadata(stored_key)) return placement_;
  const std::string_view key = stored_key.substr(1);
  const auto found = From(key);
  return found != by_start_.end() && found->first <= key ? found->second : nullptr;
}

std::string Atlas::StartOfPiece(std::string_view stored_key) const {
  const std::string_view key = stored_key.substr(1);
  const absl::ReaderMutexLock lock(mutex_);
  const auto found = From(key);
  if (found != by_start_.end() && found->first <= key) return found->first;
  return found == by_start_.begin() ? "" : std::prev(found)->second->region().end();
}

KeyRange Atlas::FirstPiece(KeyRange range, Direction direction) const {
  if (range.empty() || IsMetadata(range.begin)) return range;
  const char key_class = range.begin.front();
  const absl::ReaderMutexLock lock(mutex_);
  if (direction == Direction::kForward) {
    const std::string_view key = std::string_view(range.begin).substr(1);
    const auto found = From(key);
    if (found == by_start_.end()) return range;
    const std::string& bound = found->first <= key ? found->second->region().end() : found->first;
    if (!bound.empty()) range.end = std::min(range.end, key_class + bound);
    return range;
  }
  const auto next = range.end.front() == key_class
                        ? by_start_.lower_bound(std::string_view(range.end).substr(1))
                        : by_start_.end();
  if (next == by_start_.begin()) return range;
  const pb::Region& last = std::prev(next)->second->region();
  const bool ends_in_gap = !last.end().empty() && key_class + last.end() < range.end;
  range.begin = std::max(range.begin, key_class + (ends_in_gap ? last.end() : last.start()));
  return range;
}

}  // namespace ebbkv::cluster
