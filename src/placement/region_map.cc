#include "placement/region_map.h"

#include <algorithm>

#include "base/memcomparable.h"

namespace ebbkv::placement {
namespace {

Route LoneRoute(uint64_t id, const Bounds& bounds) {
  const auto publish = [](const std::string& key) {
    return key.empty() ? key : ToMemcomparable(key);
  };
  return {.region_id = id,
          .version = 1,
          .peer_id = id + 1,
          .store_id = RegionMap::kLoneStoreId,
          .bounds = bounds,
          .published = {publish(bounds.begin), publish(bounds.end)}};
}

}  // namespace

RegionMap RegionMap::ForLoneNode() {
  const std::string high(8, '\xff');
  RegionMap map;
  // As in TiKV, stores, regions and peers draw their ids from one sequence.
  map.routes_ = {LoneRoute(2, {"", high}), LoneRoute(4, {high, ""})};
  return map;
}

const Route* RegionMap::Find(uint64_t region_id) const {
  const auto found = std::ranges::find(routes_, region_id, &Route::region_id);
  return found == routes_.end() ? nullptr : &*found;
}

const Route* RegionMap::Before(const Route& route) const {
  return &route == routes_.data() ? nullptr : &route - 1;
}

const Route& RegionMap::Locate(std::string_view key) const {
  return *std::prev(std::ranges::partition_point(
      routes_, [&](const Route& route) { return route.published.begin <= key; }));
}

std::span<const Route> RegionMap::Overlapping(const Bounds& bounds) const {
  const std::span rest(&Locate(bounds.begin), std::to_address(routes_.end()));
  return {rest.begin(), std::ranges::partition_point(rest, [&](const Route& route) {
            return bounds.end.empty() || route.published.begin < bounds.end;
          })};
}

}  // namespace ebbkv::placement
