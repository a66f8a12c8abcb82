#include "changes/keeper.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "base/units.h"
#include "changes/registry.h"
#include "changes/tour.h"
#include "kv/lanes.h"

namespace ebbkv::changes {
namespace {

// Until it has been prepared, its expired keys have no alarms and would stay on disk.
constexpr std::chrono::minutes kPreparationPatience{1};

// In all the replicas of this node.
int64_t HistoryBytesAfter(const storage::Store& store, Stamp checkpoint) {
  int64_t bytes = 0;
  const auto add_lane = [&](std::string_view head, const storage::Record&) {
    const std::string lane = kv::LaneOf(storage::kChangesClass, head);
    bytes += store.EstimateTableBytes(
        {lane + kv::Position::After(checkpoint), KeyRange::WithPrefix(lane).end});
    return true;
  };
  KeyRange heads = KeyRange::WithPrefix({storage::kTermsClass});
  while (!heads.empty() && store.Walk(heads, add_lane).ok()) {
  }
  return bytes;
}

}  // namespace

v1::FeedList Keeper::recent() const {
  const absl::MutexLock lock(mutex_);
  return recent_;
}

void Keeper::Remember(v1::FeedList list) {
  const absl::MutexLock lock(mutex_);
  if (list.revision() >= recent_.revision()) recent_ = std::move(list);
}

bool Keeper::HasWork(std::span<const kv::LedRegion> led) const {
  const uint64_t seen = store_.feed_terms()->revision;
  const absl::MutexLock lock(mutex_);
  return !recent_.feeds().empty() || seen > recent_.revision() ||
         std::ranges::any_of(led, [&](const kv::LedRegion& region) {
           return region.outlook.has_history || region.outlook.revision < seen;
         });
}

std::string Keeper::Excess(const v1::Feed& feed, Time now) const {
  if (!feed.lost().empty()) return "";
  if (feed.start() == 0) {
    const bool is_abandoned = now - FromUnixMillis(feed.heard_ms()) > kPreparationPatience;
    return is_abandoned ? "its process ended before it had started" : "";
  }
  if (const Millis limit(feed.max_lag_ms()); LagOf(feed, now) > limit) {
    return absl::StrCat("it fell behind by more than its --max-lag of ", FormatDuration(limit));
  }
  if (HistoryBytesAfter(store_, Stamp(feed.checkpoint())) <= feed.max_history_bytes()) return "";
  return absl::StrCat("a node had more for it than its --max-history of ",
                      FormatBytes(feed.max_history_bytes()));
}

absl::Status Keeper::GiveUpLaggards(v1::FeedList& list, Time now) {
  const auto is_within = [&](const v1::Feed& feed) { return Excess(feed, now).empty(); };
  if (std::ranges::all_of(list.feeds(), is_within)) return absl::OkStatus();
  const auto give_up = [&](v1::FeedList& fresh) {
    for (v1::Feed& feed : *fresh.mutable_feeds()) {
      if (std::string excess = Excess(feed, now); !excess.empty()) feed.set_lost(std::move(excess));
    }
    fresh.set_revision(fresh.revision() + 1);
    return absl::OkStatus();
  };
  ABSL_ASSIGN_OR_RETURN(list, ChangeFeeds(courier_, give_up));
  return absl::OkStatus();
}

absl::Status Keeper::Tend(std::span<const kv::LedRegion> led, bool trims) {
  if (!HasWork(led)) return absl::OkStatus();
  // In this order, a feed that is not in the list starts above it.
  ABSL_ASSIGN_OR_RETURN(Stamp passed, courier_.TakeTimestamp());
  ABSL_ASSIGN_OR_RETURN(v1::FeedList list, ReadFeeds(courier_));
  ABSL_RETURN_IF_ERROR(GiveUpLaggards(list, passed.time()));
  list.set_now_ms(ToUnixMillis(passed.time()));
  for (const v1::Feed& feed : list.feeds()) {
    if (feed.lost().empty()) passed = std::min(passed, Stamp(feed.checkpoint()));
  }

  const std::string terms = TermsOf(list).Encode();
  std::vector<kv::Request> requests;
  for (const auto& [places, outlook] : led) {
    const bool is_trimmed = trims && outlook.has_history;
    if (!is_trimmed && outlook.revision >= list.revision()) continue;
    requests.push_back({{kv::SetTerms{kv::InClass(storage::kTermsClass, places), terms,
                                      is_trimmed ? passed : Stamp()}}});
  }
  Remember(std::move(list));
  CallAll(courier_.links(), requests);  // One that fails has a new leader, which does this too.
  return absl::OkStatus();
}

}  // namespace ebbkv::changes
