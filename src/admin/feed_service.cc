#include "admin/feed_service.h"

#include <functional>
#include <utility>

#include "absl/status/status_macros.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "admin/api.h"
#include "admin/bulk_reads.h"
#include "admin/json.h"
#include "changes/registry.h"

namespace ebbkv::admin {

absl::Status FeedService::NameKeyspace(const v1::KeyspaceName& asked, v1::KeyspaceName& named) {
  ABSL_RETURN_IF_ERROR(keyspaces_.Reload());
  if (const auto keyspace = keyspaces_.Find(asked.id()); keyspace.ok()) {
    named.set_name(keyspace->name);
    return absl::OkStatus();
  }
  ABSL_ASSIGN_OR_RETURN(const auto dropped, keyspaces_.FindDropped(asked.id()));
  named.set_name(dropped.name);
  if (keyspaces_.Find(dropped.name).ok()) named.set_replaced_ms(ToUnixMillis(dropped.at));
  return absl::OkStatus();
}

void FeedService::AddStandbyRoutes(rpc::Router& router) {
  const auto follow = [this](const v1::Writer& writer, v1::Empty&) {
    return standby_.Follow(writer, [&] { return CheckEmpty(node_, "send the feed to"); });
  };
  const auto apply = [this](const v1::Application& application, v1::StandbyTime& now) {
    const absl::Status status = standby_.Apply(application);
    now.set_ms(ToUnixMillis(node_.Now()));
    return status;
  };
  pages_.Add<v1::Writer, v1::Empty>(router, "Standby/Follow", follow);
  pages_.Add<v1::Application, v1::StandbyTime>(router, "Standby/Apply", apply);
  pages_.Add<v1::Writer, v1::Empty>(router, "Standby/Advance", [this](const auto& writer, auto&) {
    return standby_.Advance(writer);
  });
  pages_.Add<v1::Empty, v1::Empty>(router, "Standby/Promote",
                                   [this](const auto&, auto&) { return standby_.Promote(); });
}

void FeedService::AddRoutes(rpc::Router& router) {
  pages_.Add<v1::Preparation, v1::Preparation>(
      router, "Feeds/Prepare",
      [this](const auto& asked, auto& out) { return Assign(feeds_.Prepare(asked), out); });
  pages_.Add<v1::ChangesRequest, v1::Changes>(
      router, "Feeds/Read",
      [this](const auto& asked, auto& out) { return Assign(feeds_.Read(asked), out); });
  pages_.Add<v1::Feed, v1::Empty>(router, "Feeds/Remove", [this](const auto& feed, auto&) {
    return feeds_.Remove(feed.name());
  });
  records_.Add<v1::FeedStart, v1::Feed>(
      router, "Feeds/Begin",
      [this](const auto& start, auto& out) { return Assign(feeds_.Begin(start), out); });
  records_.Add<v1::Feed, v1::Empty>(
      router, "Feeds/Report", [this](const auto& feed, auto&) { return feeds_.Report(feed); });
  records_.Add<v1::KeyspaceName, v1::KeyspaceName>(
      router, "Feeds/NameKeyspace", std::bind_front(&FeedService::NameKeyspace, this));
  records_.Add<v1::Empty, v1::FeedList>(
      router, "Feeds/List", [this](const auto&, auto& out) { return Assign(feeds_.List(), out); });
  records_.Add<v1::Feed, v1::Empty>(router, "Feeds/SetPaused", [this](const auto& feed, auto&) {
    return feeds_.SetPaused(feed.name(), feed.paused());
  });
  AddStandbyRoutes(router);
}

std::string FeedsToJson(const v1::FeedList& list) {
  const Time now = FromUnixMillis(list.now_ms());
  Json feeds = Json::array();
  for (const v1::Feed& feed : list.feeds()) {
    feeds.push_back({{"name", feed.name()},
                     {"state", changes::StateOf(feed, now)},
                     {"sink", feed.sink()},
                     {"keyspace", feed.keyspace()},
                     {"prefix", absl::Utf8SafeCHexEscape(feed.prefix())},
                     {"expirations", feed.expirations()},
                     {"checkpoint", absl::StrCat(feed.checkpoint())},
                     {"lag_ms", changes::LagOf(feed, now).count()},
                     {"events", feed.events()},
                     {"max_lag_ms", feed.max_lag_ms()},
                     {"max_history_bytes", feed.max_history_bytes()},
                     {"trouble", feed.lost().empty() ? feed.trouble() : feed.lost()}});
  }
  return Dump({{"feeds", std::move(feeds)}});
}

Answer ListFeeds(const Call& call) {
  ABSL_ASSIGN_OR_RETURN(const v1::FeedList list, call.reporter.feeds().List());
  return FeedsToJson(list);
}

}  // namespace ebbkv::admin
