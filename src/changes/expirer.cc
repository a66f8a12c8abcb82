#include "changes/expirer.h"

#include <utility>
#include <vector>

#include "absl/status/status_macros.h"
#include "changes/tour.h"
#include "kv/alarms.h"

namespace ebbkv::changes {
namespace {

// Each gives up to some thousand alarms.
constexpr size_t kRegionsAtOnce = 32;

// False unless all its keys have been seen to.
bool ReapRest(const txn::Links& links, KeyRange keys, const kv::Request& first, Stamp at) {
  if (first.status.ok()) {
    const kv::Result& result = first.results.front();
    if (!result.applied || !result.resume) return result.applied;
    keys.begin = *result.resume;
  } else if (!IsStale(first.status)) {
    return false;
  }
  while (!keys.empty()) {
    if (!ReapSome(links, keys, at).value_or(false)) return false;
  }
  return true;
}

// Each request is a Ring.
bool WorkOff(const txn::Links& links, std::span<kv::Request> rings, Stamp at) {
  CallAll(links, rings);
  std::vector<std::pair<kv::Ring*, kv::Alarm>> due;
  std::vector<kv::Request> reaps;
  for (kv::Request& ring : rings) {
    if (!ring.status.ok()) continue;
    for (const kv::Row& row : ring.results.front().rows) {
      due.emplace_back(&std::get<kv::Ring>(ring.commands.front()), kv::Alarm::Of(row));
      reaps.push_back({.commands = {kv::Reap{due.back().second.keys, at}}, .after = at});
    }
  }
  CallAll(links, reaps);
  bool has_reaped = false;
  for (size_t i = 0; i < due.size(); ++i) {
    auto& [ring, alarm] = due[i];
    if (!ReapRest(links, alarm.keys, reaps[i], at)) continue;
    ring->dismissed.push_back(std::move(alarm.name));
    has_reaped = true;
  }
  if (has_reaped) CallAll(links, rings);
  return has_reaped;
}

}  // namespace

absl::StatusOr<bool> WorkOffAlarms(txn::Courier& courier, std::span<const kv::LedRegion> led,
                                   Time now) {
  std::vector<const kv::LedRegion*> due;
  for (const kv::LedRegion& region : led) {
    if (region.outlook.first_alarm <= now) due.push_back(&region);
  }
  bool has_reaped = false;
  for (size_t next = 0; next < due.size();) {
    ABSL_ASSIGN_OR_RETURN(const Stamp at, courier.TakeTimestamp());
    std::vector<kv::Request> rings;
    for (; next < due.size() && rings.size() < kRegionsAtOnce; ++next) {
      rings.push_back(
          {{kv::Ring{kv::InClass(storage::kTermsClass, due[next]->places), at.time()}}});
    }
    has_reaped |= WorkOff(courier.links(), rings, at);
  }
  return has_reaped;
}

}  // namespace ebbkv::changes
