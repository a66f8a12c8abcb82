#include "placement/region_map.h"

#include <iterator>

#include "base/memcomparable.h"
#include "placement/members.h"

namespace ebbkv::placement {
namespace {

constexpr std::string_view kTailStart = "\xff\xff\xff\xff\xff\xff\xff\xff";
constexpr uint64_t kTailIdOffset = uint64_t{1} << 40;
// Clients never go back to a lower version, so each change of form raises them all by this.
constexpr uint64_t kVersionsPerForm = uint64_t{1} << 32;
constexpr size_t kMaxRetired = 4096;

// As in TiKV, stores, regions and peers draw their ids from one sequence.
Route LoneRoute(uint64_t id) {
  const Route::Peer peer{id + 1, Members::kFounder};
  return {.region_id = id, .version = 1, .conf_version = 1, .voters = {peer}, .leader = peer};
}

}  // namespace

void RegionMap::ShowLoneNode() {
  const absl::MutexLock lock(mutex_);
  InsertWithTail(LoneRoute(2), LoneRoute(kLastReservedId));
}

void RegionMap::Show(const cluster::pb::Sighting& sighting) {
  const cluster::pb::Region& region = sighting.region();
  // One above, as a node alone has shown version 1.
  Route route{.region_id = region.id(),
              .version = region.version() + 1,
              .conf_version = region.conf_version(),
              .bounds = {region.start(), region.end()}};
  for (const cluster::pb::Peer& peer : region.peers()) {
    if (peer.learner()) continue;
    route.voters.push_back({peer.id(), peer.node()});
    if (route.voters.size() == 1 || peer.node() == sighting.leader()) {
      route.leader = route.voters.back();
    }
  }
  const absl::MutexLock lock(mutex_);
  if (region.end().empty() && region.start() < kTailStart) {
    Route tail = route;
    tail.region_id += kTailIdOffset;
    InsertWithTail(std::move(route), std::move(tail));
  } else {
    Insert(std::move(route));
  }
}

void RegionMap::InsertWithTail(Route route, Route tail) {
  route.bounds.end = kTailStart;
  tail.bounds = {std::string(kTailStart), ""};
  Insert(std::move(route));
  Insert(std::move(tail));
}

void RegionMap::Insert(Route route) {
  const auto publish = [plain = form_changes_ % 2 == 1](const std::string& key) {
    return key.empty() || plain ? key : ToMemcomparable(key);
  };
  route.published = {publish(route.bounds.begin), publish(route.bounds.end)};
  route.version = route.version % kVersionsPerForm + form_changes_ * kVersionsPerForm;
  const Bounds& bounds = route.published;

  auto old = by_start_.upper_bound(bounds.begin);
  if (old != by_start_.begin() && std::prev(old)->second->published.Contains(bounds.begin)) --old;
  while (old != by_start_.end() && (bounds.end.empty() || old->first < bounds.end)) {
    const Found& gone = old->second;
    if (gone->region_id != route.region_id || gone->version != route.version) Retire(gone);
    by_id_.erase(gone->region_id);
    old = by_start_.erase(old);
  }
  const Found shown = std::make_shared<Route>(std::move(route));
  by_id_[shown->region_id] = by_start_[shown->published.begin] = shown;
}

void RegionMap::Retire(const Found& route) {
  retired_[retirements_.emplace_back(route->region_id, route->version)] = route;
  if (retirements_.size() <= kMaxRetired) return;
  retired_.erase(retirements_.front());
  retirements_.pop_front();
}

void RegionMap::SetFormChanges(uint64_t changes) {
  const absl::MutexLock lock(mutex_);
  if (changes <= form_changes_) return;
  form_changes_ = changes;
  for (const auto& [start, route] : std::exchange(by_start_, {})) {
    Retire(route);
    Insert(*route);
  }
}

bool RegionMap::plain() const {
  const absl::ReaderMutexLock lock(mutex_);
  return form_changes_ % 2 == 1;
}

RegionMap::Found RegionMap::Find(uint64_t region_id) const {
  const absl::ReaderMutexLock lock(mutex_);
  const auto found = by_id_.find(region_id);
  return found == by_id_.end() ? nullptr : found->second;
}

RegionMap::Found RegionMap::Find(uint64_t region_id, uint64_t version) const {
  if (Found now = Find(region_id); now != nullptr && now->version == version) return now;
  const absl::ReaderMutexLock lock(mutex_);
  const auto found = retired_.find(Epoch(region_id, version));
  return found == retired_.end() ? nullptr : found->second;
}

RegionMap::Found RegionMap::Locate(std::string_view key) const {
  const absl::ReaderMutexLock lock(mutex_);
  const auto next = by_start_.upper_bound(key);
  if (next == by_start_.begin()) return nullptr;
  const Found& route = std::prev(next)->second;
  return route->published.Contains(key) ? route : nullptr;
}

RegionMap::Found RegionMap::LocatePlain(std::string_view key) const {
  Found route = plain() ? Locate(key) : Locate(ToMemcomparable(key));
  return route != nullptr && route->bounds.Contains(key) ? route : nullptr;
}

RegionMap::Found RegionMap::Before(const Route& route) const {
  const absl::ReaderMutexLock lock(mutex_);
  const auto next = by_start_.lower_bound(route.published.begin);
  if (next == by_start_.begin()) return nullptr;
  const Found& before = std::prev(next)->second;
  return before->published.end == route.published.begin ? before : nullptr;
}

}  // namespace ebbkv::placement
