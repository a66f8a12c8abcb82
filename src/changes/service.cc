#include "changes/service.h"

#include <algorithm>
#include <thread>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "changes/expirer.h"
#include "changes/registry.h"
#include "changes/tour.h"
#include "changes/watermark.h"
#include "kv/harvest.h"
#include "kv/lanes.h"

namespace ebbkv::changes {
namespace {

constexpr Millis kExpiryPeriod{50};
constexpr Millis kTendingPeriod{1000};
// History that is deleted before a flush is never written to a table. But each trim leaves a
// deleted range for each region, which readers have to look at.
constexpr int64_t kTrimsPerTending = 16;
constexpr int64_t kMaxTendingsPerTrim = 10;

constexpr int64_t kPageBytes = 4 * kMiB;
constexpr int64_t kRegionPageBytes = 2 * kMiB;
constexpr size_t kReadsAtOnce = 16;
constexpr int kMaxStampPauses = 1000;

absl::Status CheckAsked(const v1::Feed& feed) {
  ABSL_RETURN_IF_ERROR(CheckName(feed.name()));
  if (std::ssize(feed.prefix()) <= kMaxKeyBytes) return absl::OkStatus();
  return absl::InvalidArgumentError("the prefix is longer than any key; give a shorter one");
}

absl::Status KeyspaceGone(const v1::Feed& feed) {
  return absl::FailedPreconditionError(absl::StrCat(
      "the keyspace of feed ", feed.name(),
      " has been dropped; remove the feed, or add --restart to follow a new ", feed.keyspace()));
}

// For a feed that goes on where it was.
absl::Status CheckSame(const v1::Feed& stored, const v1::Feed& asked) {
  ABSL_RETURN_IF_ERROR(CheckKept(stored));
  if (ScopeOf(stored) == ScopeOf(asked)) return absl::OkStatus();
  if (stored.keyspace() == asked.keyspace() && stored.keyspace_id() != asked.keyspace_id()) {
    return KeyspaceGone(stored);
  }
  return absl::FailedPreconditionError(
      absl::StrCat("feed ", stored.name(),
                   " was made with another --prefix, --keyspace or --expirations; give those that "
                   "`ebbkv feed list` shows, or add --restart to begin it anew"));
}

absl::Status TakeOver(const v1::FeedStart& start, const v1::Feed& asked, v1::FeedList& list) {
  v1::Feed* feed = FindFeed(list, asked.name()).value_or(nullptr);
  if (feed != nullptr && feed->owner() == asked.owner()) return absl::OkStatus();
  if (feed == nullptr && list.feeds_size() >= Service::kMaxFeeds) {
    return absl::ResourceExhaustedError(absl::StrCat(
        "the cluster has its limit of ", Service::kMaxFeeds, " feeds; run `ebbkv feed remove`"));
  }
  const uint64_t epoch = std::max(asked.checkpoint(), feed != nullptr ? feed->epoch() + 1 : 0);
  if (feed == nullptr || start.restart() || feed->start() == 0) {
    if (feed == nullptr) feed = list.add_feeds();
    *feed = asked;
    feed->set_epoch(epoch);
    list.set_revision(list.revision() + 1);
    return absl::OkStatus();
  }
  ABSL_RETURN_IF_ERROR(CheckSame(*feed, asked));
  feed->set_owner(asked.owner());
  feed->set_epoch(epoch);
  feed->set_sink(asked.sink());
  feed->set_heard_ms(asked.heard_ms());
  if (start.feed().max_lag_ms() > 0) feed->set_max_lag_ms(asked.max_lag_ms());
  if (start.feed().max_history_bytes() > 0) feed->set_max_history_bytes(asked.max_history_bytes());
  return absl::OkStatus();
}

absl::Status Accept(const KeyRange& /*places*/, kv::Request& /*answer*/) {
  return absl::OkStatus();
}

}  // namespace

void Service::StartUpkeep() {
  expiring_.emplace("ebbkv-expire", kExpiryPeriod, [this] { Expire(); });
  // What fails here is for want of a leader, which status reports.
  tending_.emplace("ebbkv-feeds", kTendingPeriod, [this, untrimmed = int64_t{0}]() mutable {
    if (node_.AwaitsTime()) return;
    const std::vector<kv::LedRegion> led = led_();
    const int64_t regions = std::ranges::count_if(
        led, [](const kv::LedRegion& region) { return region.outlook.has_history; });
    const bool trims = ++untrimmed >= std::min(regions / kTrimsPerTending, kMaxTendingsPerTrim);
    if (trims) untrimmed = 0;
    keeper_.Tend(led, trims).IgnoreError();
  });
}

void Service::Stop() {
  stopped_ = true;
  expiring_.reset();
  tending_.reset();
}

void Service::Expire() {
  while (!stopped_ && node_.store().feed_terms()->WatchesAny() &&
         WorkOffAlarms(courier(), led_(), node_.Now()).value_or(false)) {
    // Keys that expire one after another would otherwise get an entry each.
    const Time backlog = node_.Now() - 2 * kExpiryPeriod;
    const auto is_behind = [&](const auto& led) { return led.outlook.first_alarm <= backlog; };
    if (std::ranges::none_of(led_(), is_behind)) break;
  }
}

absl::StatusOr<v1::Feed> Service::Complete(v1::Feed asked) {
  ABSL_RETURN_IF_ERROR(CheckAsked(asked));
  // A put can arrive there after this cluster's watermark has passed its deadline.
  constexpr Time kOwnClock = storage::FeedTerms::kPromoted;
  if (asked.expirations() && node_.store().feed_terms()->held_at.value_or(kOwnClock) != kOwnClock) {
    return absl::FailedPreconditionError(
        "a standby cannot tell expiries in order; take the feed from its source, or leave out "
        "--expirations");
  }
  if (asked.keyspace() == kv::Keyspace::kNameOfApiV1) {
    asked.set_keyspace_id(storage::Scope::kApiV1);
  } else if (!asked.keyspace().empty()) {
    ABSL_RETURN_IF_ERROR(keyspaces_.Reload());
    ABSL_ASSIGN_OR_RETURN(const auto keyspace, keyspaces_.Find(asked.keyspace()));
    asked.set_keyspace_id(keyspace.id);
  }
  if (asked.max_lag_ms() <= 0) asked.set_max_lag_ms(kDefaultMaxLag.count());
  if (asked.max_history_bytes() <= 0) asked.set_max_history_bytes(kDefaultMaxHistoryBytes);
  ABSL_ASSIGN_OR_RETURN(const Stamp now, courier().TakeTimestamp());
  asked.set_checkpoint(now.bits());
  asked.set_heard_ms(ToUnixMillis(now.time()));
  return asked;
}

absl::StatusOr<v1::Feed> Service::Begin(const v1::FeedStart& start) {
  ABSL_ASSIGN_OR_RETURN(const v1::Feed asked, Complete(start.feed()));
  ABSL_ASSIGN_OR_RETURN(v1::FeedList list,
                        ChangeFeeds(courier(), std::bind_front(TakeOver, start, asked)));
  keeper_.Remember(list);
  ABSL_ASSIGN_OR_RETURN(const v1::Feed* feed, FindFeed(list, asked.name()));
  return *feed;
}

absl::StatusOr<Stamp> Service::Publish(const v1::FeedList& list) {
  return SpreadTerms(courier().links(), /*at_once=*/1, TermsOf(list));
}

absl::StatusOr<std::optional<std::string>> Service::SetAlarms(const storage::Scope& scope,
                                                              const std::string& from) {
  const auto due = std::chrono::steady_clock::now() + std::chrono::seconds(1);
  ABSL_RETURN_IF_ERROR(keyspaces_.Reload());
  std::vector<uint32_t> created;
  for (const placement::NamedKeyspace& keyspace : keyspaces_.List()) created.push_back(keyspace.id);
  for (const kv::Keyspace& keyspace : kv::Keyspace::All(created)) {
    KeyRange rest = scope.Clip(keyspace.Range());
    for (rest.begin = std::max(rest.begin, from); !rest.empty();) {
      if (std::chrono::steady_clock::now() > due && rest.begin > from) return rest.begin;
      ABSL_RETURN_IF_ERROR(ReapSome(courier().links(), rest, Stamp()).status());
    }
  }
  return std::nullopt;
}

// What a region wrote before it had the terms is below the result, and what is written after this
// returns is above it.
absl::StatusOr<Stamp> Service::SealAbove(Stamp published) {
  for (int pauses = 0; pauses < kMaxStampPauses; ++pauses) {
    ABSL_ASSIGN_OR_RETURN(const Stamp now, courier().TakeTimestamp());
    if (now < published) {
      std::this_thread::sleep_for(Millis(1));
      continue;
    }
    const auto seal = [&](const KeyRange& places) { return SealRequest(places, now); };
    ABSL_RETURN_IF_ERROR(TourRegions(courier().links(), kReadsAtOnce, seal, Accept));
    return now;
  }
  return absl::AbortedError("a node's time is ahead of placement's; try again");
}

absl::StatusOr<v1::Preparation> Service::Prepare(v1::Preparation preparation) {
  const std::string name = preparation.feed().name();
  const uint64_t owner = preparation.feed().owner();
  ABSL_ASSIGN_OR_RETURN(v1::FeedList list, ReadFeeds(courier()));
  ABSL_ASSIGN_OR_RETURN(const v1::Feed* feed, FindOwnFeed(list, name, owner));
  if (feed->expirations()) {
    if (preparation.resume().empty()) ABSL_RETURN_IF_ERROR(Publish(list).status());
    ABSL_ASSIGN_OR_RETURN(const auto resume, SetAlarms(ScopeOf(*feed), preparation.resume()));
    preparation.set_resume(resume.value_or(""));
    if (resume) return preparation;
  }
  ABSL_ASSIGN_OR_RETURN(const Stamp published, Publish(list));
  ABSL_ASSIGN_OR_RETURN(const Stamp start, SealAbove(published));
  const auto begin = [&](v1::FeedList& fresh) -> absl::Status {
    ABSL_ASSIGN_OR_RETURN(v1::Feed * own, FindOwnFeed(fresh, name, owner));
    if (own->start() == 0) {
      own->set_start(start.bits());
      own->set_checkpoint(start.bits());
    }
    *preparation.mutable_feed() = *own;
    return absl::OkStatus();
  };
  ABSL_RETURN_IF_ERROR(ChangeFeeds(courier(), begin).status());
  return preparation;
}

absl::Status Service::Gather(const std::string& from, v1::Changes& changes) {
  kv::Harvest harvest({from, kv::Position::After(Stamp(changes.settled()))}, kPageBytes);
  if (harvest.positions().empty()) return absl::OkStatus();
  const auto read = [&](const KeyRange& places) {
    return kv::Request{{kv::ReadChanges{kv::InClass(storage::kTermsClass, places),
                                        harvest.positions(), kRegionPageBytes}}};
  };
  const auto take = [&](const KeyRange&, kv::Request& answer) {
    kv::Result& result = answer.results.front();
    harvest.EndAt(*std::move(result.resume));
    for (kv::Row& row : result.rows) harvest.Add(std::move(row.key), std::move(row.value));
    return absl::OkStatus();
  };
  ABSL_RETURN_IF_ERROR(TourRegions(courier().links(), kReadsAtOnce, read, take));
  // A page ends within a stamp, and so perhaps within a transaction, only if it has no other.
  const Stamp cut = kv::Position::Decode(harvest.positions().end).stamp;
  if (cut > kv::Position::Decode(from).stamp) {
    harvest.EndAt(kv::Position::After(Stamp(cut.bits() - 1)));
  }
  changes.set_next(harvest.positions().end);
  for (kv::Row& row : harvest.TakeRows()) {
    v1::Changes::Record& record = *changes.add_records();
    record.set_position(std::move(row.key));
    record.set_changes(std::move(row.value));
  }
  return absl::OkStatus();
}

absl::Status Service::CheckKeyspace(const v1::Feed& feed) const {
  const uint32_t id = feed.keyspace_id();
  if (id == storage::Scope::kApiV1 || !absl::IsNotFound(keyspaces_.Find(id).status())) {
    return absl::OkStatus();
  }
  // This node may only have yet to hear of it.
  const absl::StatusOr<placement::DroppedKeyspace> dropped = keyspaces_.FindDropped(id);
  const bool has_sent_all = dropped.ok() && Stamp(feed.checkpoint()).time() > dropped->at;
  return has_sent_all ? KeyspaceGone(feed) : absl::OkStatus();
}

absl::StatusOr<v1::Changes> Service::Read(const v1::ChangesRequest& request) {
  v1::Changes changes;
  changes.set_next(request.from());
  changes.set_settled(request.settled());
  ABSL_ASSIGN_OR_RETURN(v1::FeedList list, ReadFeeds(courier()));
  ABSL_ASSIGN_OR_RETURN(const v1::Feed* feed, FindOwnFeed(list, request.name(), request.owner()));
  changes.set_paused(feed->paused());
  if (feed->paused()) return changes;
  ABSL_RETURN_IF_ERROR(CheckKeyspace(*feed));

  if (request.from() >= kv::Position::After(Stamp(request.settled()))) {
    ABSL_ASSIGN_OR_RETURN(Watermark watermark, Settle(transactions_, ScopeOf(*feed)));
    changes.set_settled(std::max(watermark.stamp.bits(), request.settled()));
    changes.set_delay(std::move(watermark.delay));
    changes.set_regions(watermark.regions);
  }
  // Only now, as an alarm in one region can lead to a record in another.
  ABSL_RETURN_IF_ERROR(Gather(request.from(), changes));
  // No history has been deleted above the checkpoint of a feed that is still kept.
  ABSL_ASSIGN_OR_RETURN(list, ReadFeeds(courier()));
  ABSL_ASSIGN_OR_RETURN(feed, FindOwnFeed(list, request.name(), request.owner()));
  if (request.from() >= kv::Position::After(Stamp(feed->checkpoint()))) return changes;
  return absl::AbortedError("the feed has passed that position meanwhile");
}

absl::Status Service::Report(const v1::Feed& report) {
  const auto update = [&](v1::FeedList& list) -> absl::Status {
    ABSL_ASSIGN_OR_RETURN(v1::Feed * feed, FindOwnFeed(list, report.name(), report.owner()));
    feed->set_heard_ms(report.ended() ? 0 : ToUnixMillis(node_.Now()));
    feed->set_trouble(report.trouble());
    // A report that was given up on can arrive after a later one.
    if (report.start() != feed->start() || report.checkpoint() < feed->checkpoint() ||
        report.events() < feed->events()) {
      return absl::OkStatus();
    }
    feed->set_checkpoint(report.checkpoint());
    feed->set_events(report.events());
    if (!feed->has_snapshot_from()) return absl::OkStatus();
    feed->set_snapshot_end(report.snapshot_end());
    report.has_snapshot_from() ? feed->set_snapshot_from(report.snapshot_from())
                               : feed->clear_snapshot_from();
    return absl::OkStatus();
  };
  return ChangeFeeds(courier(), update).status();
}

absl::StatusOr<v1::FeedList> Service::List() {
  ABSL_ASSIGN_OR_RETURN(v1::FeedList list, ReadFeeds(courier()));
  list.set_now_ms(ToUnixMillis(node_.Now()));
  return list;
}

v1::FeedList Service::Recall() const {
  v1::FeedList list = keeper_.recent();
  // Lags count from when it was read, unless this node has been unable to read it since.
  const Time now = node_.Now();
  if (now - FromUnixMillis(list.now_ms()) > 3 * kTendingPeriod) list.set_now_ms(ToUnixMillis(now));
  return list;
}

absl::Status Service::SetPaused(const std::string& name, bool paused) {
  const auto set = [&](v1::FeedList& list) -> absl::Status {
    ABSL_ASSIGN_OR_RETURN(v1::Feed * feed, FindFeed(list, name));
    feed->set_paused(paused);
    return CheckKept(*feed);
  };
  return ChangeFeeds(courier(), set).status();
}

absl::Status Service::Remove(const std::string& name) {
  const auto remove = [&](v1::FeedList& list) -> absl::Status {
    ABSL_RETURN_IF_ERROR(FindFeed(list, name).status());
    auto& feeds = *list.mutable_feeds();
    feeds.erase(std::ranges::find(feeds, name, &v1::Feed::name));
    list.set_revision(list.revision() + 1);
    return absl::OkStatus();
  };
  // The keepers tell the regions.
  ABSL_ASSIGN_OR_RETURN(v1::FeedList list, ChangeFeeds(courier(), remove));
  keeper_.Remember(std::move(list));
  return Tend(/*trims=*/true);
}

}  // namespace ebbkv::changes
