#include "feed/feed.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "absl/random/random.h"
#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "base/units.h"
#include "bulk/target.h"
#include "changes/registry.h"
#include "feed/copier.h"
#include "feed/decoder.h"
#include "kv/lanes.h"

namespace ebbkv::feed {
namespace {

// A round costs each region a log entry, so with many regions there are fewer.
constexpr Millis kShortestRound{100};
constexpr Millis kLongestRound{500};
constexpr Millis kRoundPerRegion{1};
constexpr Millis kIdleWatermarkPeriod{450};
constexpr Millis kShortestBackOff{100};
constexpr Millis kLongestBackOff = std::chrono::seconds(5);
// A region's stamps can be a little ahead of the timestamps.
constexpr Millis kSnapshotMargin{100};

Event Announcement(Event::Type type, Stamp stamp) {
  Event event;
  event.set_type(type);
  event.set_stamp(stamp.bits());
  return event;
}

// One sink's part of a feed: from the checkpoint until something fails.
class Delivery {
 public:
  // All three must outlive it.
  Delivery(Source& source, bulk::Cluster& cluster, Sink& sink)
      : source_(source),
        cluster_(cluster),
        sink_(sink),
        feed_(source.feed()),
        decoder_(changes::ScopeOf(feed_), [&source](uint32_t id) {
          v1::KeyspaceName asked;
          asked.set_id(id);
          return source.Ask<v1::KeyspaceName>("Feeds/NameKeyspace", asked);
        }) {}

  absl::Status Run() {
    ABSL_RETURN_IF_ERROR(sink_.Begin(feed_));
    if (feed_.has_snapshot_from()) ABSL_RETURN_IF_ERROR(SendSnapshot());
    return Follow();
  }

 private:
  absl::Status Send(const Event& event) {
    ++unflushed_;
    return sink_.Write(event);
  }

  // Once the sink has all for good, the cluster is told how far that is.
  absl::Status Flush() {
    ABSL_RETURN_IF_ERROR(sink_.Flush());
    feed_.set_events(feed_.events() + std::exchange(unflushed_, 0));
    source_.Update([&](v1::Feed& reported) {
      feed_.set_trouble(reported.trouble());
      reported = feed_;
    });
    return absl::OkStatus();
  }

  absl::StatusOr<Stamp> TakeTimestamp() {
    ABSL_ASSIGN_OR_RETURN(const auto now,
                          source_.Ask<v1::Description>("Bulk/Describe", v1::Empty()));
    return Stamp(now.timestamp());
  }

  // It also finds out if the feed is no longer ours.
  absl::Status AwaitResumption() {
    while (true) {
      ABSL_ASSIGN_OR_RETURN(auto list, source_.Ask<v1::FeedList>("Feeds/List", v1::Empty()));
      ABSL_ASSIGN_OR_RETURN(const v1::Feed* feed,
                            changes::FindOwnFeed(list, feed_.name(), feed_.owner()));
      if (!feed->paused()) return absl::OkStatus();
      ABSL_RETURN_IF_ERROR(source_.Wait(kLongestRound));
    }
  }

  // Each page is of its own moment. The changes since the start then make up for that.
  absl::Status SendSnapshot() {
    if (feed_.snapshot_from().empty()) {
      ABSL_RETURN_IF_ERROR(AwaitResumption());
      Event first = Announcement(Event::SNAPSHOT, Stamp(feed_.start()));
      first.set_id(absl::StrCat(absl::Hex(feed_.start(), absl::kZeroPad16), "-snapshot"));
      first.set_keyspace(feed_.keyspace());
      first.set_key(feed_.prefix());
      ABSL_RETURN_IF_ERROR(Send(first));
    }
    ABSL_ASSIGN_OR_RETURN(const std::vector<kv::Keyspace> keyspaces, ListKeyspaces(cluster_));
    for (const kv::Keyspace& keyspace : keyspaces) {
      KeyRange rest = changes::ScopeOf(feed_).Clip(keyspace.Range());
      rest.begin = std::max(rest.begin, feed_.snapshot_from());
      while (!rest.empty()) ABSL_RETURN_IF_ERROR(SendPage(rest));
    }
    ABSL_ASSIGN_OR_RETURN(const Stamp now, TakeTimestamp());
    feed_.set_snapshot_end(Stamp::LastAt(now.time() + kSnapshotMargin).bits());
    feed_.clear_snapshot_from();
    return Flush();
  }

  absl::Status SendPage(KeyRange& rest) {
    v1::ReadRequest request;
    *request.mutable_range() = bulk::ToMessage(rest);
    if (mvcc::IsKey(rest.begin)) {
      ABSL_ASSIGN_OR_RETURN(const Stamp now, TakeTimestamp());
      request.set_timestamp(now.bits());
    }
    const absl::StatusOr<v1::Page> page = source_.Ask<v1::Page>("Bulk/Read", request);
    // After an outage the timestamp can be below the safe point.
    if (absl::IsOutOfRange(page.status())) return source_.Wait(kShortestRound);
    ABSL_RETURN_IF_ERROR(page.status());
    rest.begin = page->has_resume() ? page->resume() : rest.end;
    if (page->keys() == 0) return absl::OkStatus();
    ABSL_RETURN_IF_ERROR(AwaitResumption());
    ABSL_RETURN_IF_ERROR(decoder_.DecodeSnapshot(page->table(), Stamp(feed_.start()),
                                                 std::bind_front(&Delivery::Send, this)));
    feed_.set_snapshot_from(rest.begin);
    ABSL_RETURN_IF_ERROR(Flush());
    source_.SetTrouble("");
    return absl::OkStatus();
  }

  absl::Status Follow() {
    v1::ChangesRequest request;
    request.set_name(feed_.name());
    request.set_owner(feed_.owner());
    request.set_from(kv::Position::After(Stamp(feed_.checkpoint())));
    while (true) {
      const Time began = cluster_.Now();
      ABSL_ASSIGN_OR_RETURN(const auto page, source_.Ask<v1::Changes>("Feeds/Read", request));
      ABSL_RETURN_IF_ERROR(SendChanges(page));
      request.set_from(page.next());
      request.set_settled(page.settled());
      const bool has_more = page.next() < kv::Position::After(Stamp(page.settled()));
      const Millis round = page.paused() ? kLongestRound
                                         : std::clamp(page.regions() * kRoundPerRegion,
                                                      kShortestRound, kLongestRound);
      if (has_more && !page.paused()) continue;
      ABSL_RETURN_IF_ERROR(source_.Wait(began + round - cluster_.Now()));
    }
  }

  absl::Status SendChanges(const v1::Changes& page) {
    for (const v1::Changes::Record& record : page.records()) {
      ABSL_RETURN_IF_ERROR(decoder_.Decode(record, std::bind_front(&Delivery::Send, this)));
    }
    const Stamp passed(kv::Position::Decode(page.next()).stamp.bits() - 1);
    const Stamp checkpoint(feed_.checkpoint());
    const bool ends_stamp = page.next() == kv::Position::After(passed);
    const bool is_due =
        unflushed_ > 0 || is_first_ || passed.time() - checkpoint.time() >= kIdleWatermarkPeriod;
    if (ends_stamp && is_due && passed > checkpoint) {
      // Before that, the keys are of no one moment.
      if (passed.bits() >= feed_.snapshot_end()) {
        ABSL_RETURN_IF_ERROR(sink_.Write(Announcement(Event::WATERMARK, passed)));
        feed_.set_checkpoint(passed.bits());
        is_first_ = false;
      }
      ABSL_RETURN_IF_ERROR(Flush());
      source_.SetTrouble(page.delay());
    } else if (!page.delay().empty() || page.paused()) {
      source_.SetTrouble(page.delay());
    }
    return absl::OkStatus();
  }

  Source& source_;
  bulk::Cluster& cluster_;
  Sink& sink_;
  v1::Feed feed_;
  Decoder decoder_;
  int64_t unflushed_ = 0;
  bool is_first_ = true;  // Its watermark tells a consumer that the feed is live.
};

v1::FeedStart StartOf(const Options& options) {
  v1::FeedStart start;
  start.set_restart(options.restart);
  v1::Feed& feed = *start.mutable_feed();
  feed.set_name(options.name);
  feed.set_keyspace(options.keyspace);
  feed.set_prefix(options.prefix);
  feed.set_expirations(options.expirations);
  feed.set_sink(options.to.ToPublicString());
  feed.set_max_lag_ms(options.max_lag.count());
  feed.set_max_history_bytes(options.max_history_bytes);
  feed.set_owner(absl::Uniform<uint64_t>(absl::BitGen()));
  if (options.snapshot) feed.set_snapshot_from("");
  return start;
}

absl::Status Prepare(Source& source) {
  v1::Preparation preparation;
  *preparation.mutable_feed() = source.feed();
  while (preparation.feed().start() == 0) {
    ABSL_ASSIGN_OR_RETURN(preparation, source.Ask<v1::Preparation>("Feeds/Prepare", preparation));
  }
  source.Update([&](v1::Feed& feed) { feed = preparation.feed(); });
  return absl::OkStatus();
}

// `sink` may have been opened already. It returns only with an error that will not pass.
absl::Status Deliver(const Options& options, const SinkContext& context, Source& source,
                     std::unique_ptr<Sink> sink) {
  for (Millis back_off = kShortestBackOff;; back_off = std::min(2 * back_off, kLongestBackOff)) {
    const v1::Feed before = source.feed();
    OpenedSink opened = sink != nullptr ? std::move(sink) : OpenSink(options.to, context);
    absl::Status failure =
        opened.ok() ? Delivery(source, context.source, **opened).Run() : opened.status();
    if (!MayPass(failure)) return failure;
    opened = failure;
    source.SetTrouble(failure.message());
    if (source.feed().checkpoint() > before.checkpoint()) back_off = kShortestBackOff;
    // This ends once the cluster has given the feed up.
    ABSL_RETURN_IF_ERROR(source.Wait(back_off));
  }
}

}  // namespace

absl::Status RunFeed(const Options& options, bulk::Cluster& cluster, const client::Options& node,
                     const absl::Notification& stop, const Say& say) {
  ABSL_RETURN_IF_ERROR(changes::CheckName(options.name));
  const SinkContext context{options.name, options.format, cluster, node, say};
  ABSL_ASSIGN_OR_RETURN(auto list, cluster.Ask<v1::FeedList>("Feeds/List", v1::Empty()));
  std::unique_ptr<Sink> sink;
  // A slip in the URL should not leave a feed behind, nor cost one its place.
  if (options.restart || !changes::FindFeed(list, options.name).ok()) {
    ABSL_ASSIGN_OR_RETURN(sink, OpenSink(options.to, context));
  }
  ABSL_ASSIGN_OR_RETURN(v1::Feed feed, cluster.Ask<v1::Feed>("Feeds/Begin", StartOf(options)));
  Source source(cluster, std::move(feed), stop, say);
  absl::Status status = Prepare(source);
  if (status.ok()) {
    feed = source.feed();
    say(absl::StrCat("feed ", feed.name(), feed.paused() ? ", which is paused," : "",
                     feed.has_snapshot_from() ? " sends a snapshot, and then" : " sends",
                     " the changes after ", FormatTime(Stamp(feed.checkpoint()).time()), " to ",
                     feed.sink()));
    status = Deliver(options, context, source, std::move(sink));
  }
  if (stop.HasBeenNotified() && absl::IsCancelled(status)) status = absl::OkStatus();
  source.Update([&](v1::Feed& last) { last.set_trouble(status.message()); });
  return status;
}

}  // namespace ebbkv::feed
