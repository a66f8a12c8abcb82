#include "storage/range_floors.h"

#include <algorithm>
#include <utility>

namespace ebbkv::storage {

Time RangeFloors::View::At(std::string_view key) const {
  const auto found =
      std::ranges::partition_point(spans_, [&](const Span& span) { return span.range.end <= key; });
  return found != spans_.end() && found->range.Contains(key) ? found->floor : Time::min();
}

void RangeFloors::Assign(uint64_t owner, std::vector<KeyRange> ranges, Floor floor) {
  const absl::MutexLock lock(mutex_);
  holdings_[owner] = {std::move(ranges), std::move(floor)};
}

void RangeFloors::Remove(uint64_t owner) {
  const absl::MutexLock lock(mutex_);
  holdings_.erase(owner);
}

RangeFloors::View RangeFloors::Look() const {
  View view;
  absl::ReleasableMutexLock lock(mutex_);
  for (const auto& [owner, holding] : holdings_) {
    for (const KeyRange& range : holding.ranges) {
      view.spans_.push_back({range, holding.floor->load()});
    }
  }
  lock.Release();
  std::ranges::sort(view.spans_, {},
                    [](const View::Span& span) -> std::string_view { return span.range.begin; });
  return view;
}

}  // namespace ebbkv::storage
