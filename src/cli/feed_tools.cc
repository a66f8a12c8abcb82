// `feed` and its subcommands.

#include <cstdio>
#include <cstdlib>
#include <functional>
#include <string>
#include <vector>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "admin/feed_service.h"
#include "base/units.h"
#include "changes/registry.h"
#include "cli/command_line.h"
#include "cli/common_flags.h"
#include "cli/input_files.h"
#include "cli/output.h"
#include "cli/session.h"
#include "cli/stop_signals.h"
#include "cli/with_cluster.h"
#include "feed/feed.h"

namespace ebbkv::cli {
namespace {

struct FeedFlags : RangeFlags {
  feed::Options feed;
  std::string password;
};

absl::Status FollowFeed(const FeedFlags& flags, const absl::Notification& stop) {
  feed::Options options = flags.feed;
  ABSL_ASSIGN_OR_RETURN(options.prefix, Typed(flags.prefix.value_or(""), flags));
  if (!flags.password.empty()) options.to.url.password = flags.password;
  return WithCluster(flags, [&](bulk::Cluster& cluster) {
    return feed::RunFeed(options, cluster, flags.node, stop,
                         [](std::string_view line) { absl::FPrintF(stderr, "%s\n", line); });
  });
}

absl::Status RunFeed(const FeedFlags& flags) {
  if (flags.feed.name.empty()) {
    return absl::InvalidArgumentError(
        "a feed needs a name, by which the cluster keeps its place; add --name, or see `ebbkv feed "
        "--help`");
  }
  // What it has sent since its last report will be sent again.
  absl::Status status = RunUntilSignal(std::bind_front(FollowFeed, flags));
  // The reader of our output may have had enough, as `head` does.
  if (absl::IsCancelled(status)) std::quick_exit(1);
  return status;
}

absl::Status ListFeeds(const ToolFlags& flags) {
  ABSL_ASSIGN_OR_RETURN(const auto list,
                        AskCluster<v1::FeedList>(flags, "Feeds/List", v1::Empty()));
  if (flags.json) return Print(admin::FeedsToJson(list));
  const Time now = FromUnixMillis(list.now_ms());
  std::vector<TableRow> rows = {
      {"NAME", "STATE", "LAG", "EVENTS", "KEYSPACE", "PREFIX", "EXPIRATIONS", "SINK", "TROUBLE"}};
  for (const v1::Feed& feed : list.feeds()) {
    rows.push_back({feed.name(), std::string(changes::StateOf(feed, now)),
                    FormatDuration(changes::LagOf(feed, now)), absl::StrCat(feed.events()),
                    feed.keyspace().empty() ? "(all)" : feed.keyspace(),
                    Printable(feed.prefix(), {}), feed.expirations() ? "yes" : "no",
                    Printable(feed.sink(), {}),
                    Printable(feed.lost().empty() ? feed.trouble() : feed.lost(), {})});
  }
  return PrintTable(rows);
}

absl::Status ChangeFeed(const NameFlags& flags, std::string_view method, bool paused) {
  v1::Feed feed;
  feed.set_name(flags.name);
  feed.set_paused(paused);
  ABSL_RETURN_IF_ERROR(changes::CheckName(flags.name));
  ABSL_RETURN_IF_ERROR(AskCluster(flags, method, feed).status());
  return PrintOk(flags);
}

absl::Status PauseFeed(const NameFlags& flags) {
  return ChangeFeed(flags, "Feeds/SetPaused", true);
}
absl::Status ResumeFeed(const NameFlags& flags) {
  return ChangeFeed(flags, "Feeds/SetPaused", false);
}
absl::Status RemoveFeed(const NameFlags& flags) { return ChangeFeed(flags, "Feeds/Remove", false); }

absl::Status PromoteStandby(const ToolFlags& flags) {
  ABSL_RETURN_IF_ERROR(AskCluster(flags, "Standby/Promote", v1::Empty()).status());
  return PrintOk(flags);
}

absl::StatusOr<int64_t> ParseHistoryLimit(std::string_view text) {
  ABSL_ASSIGN_OR_RETURN(const int64_t bytes, ParseBytes(text));
  if (bytes >= kMiB) return bytes;
  return absl::InvalidArgumentError("it is too little; give at least 1MiB");
}

absl::StatusOr<Millis> ParseLagLimit(std::string_view text) {
  ABSL_ASSIGN_OR_RETURN(const Millis lag, ParseSeconds(text));
  if (lag >= std::chrono::seconds(2) && lag <= std::chrono::days(365)) return lag;
  return absl::InvalidArgumentError("it is out of range; give 2s to 365d");
}

void AddFeedFlags(CLI::App& app, FeedFlags& flags) {
  feed::Options& options = flags.feed;
  app.add_option("--name", options.name, "By this the cluster keeps its place")->type_name("NAME");
  AddParsed(app, "--to", options.to, feed::Destination::Parse,
            "stdout, ./DIR, kafka://HOST:PORT/TOPIC, mysql://USER@HOST:PORT/DATABASE or "
            "ebbkv://HOST:PORT")
      ->type_name("SINK")
      ->default_str("stdout");
  AddParsed(app, "--password-file", flags.password, ReadPasswordFile, "For MySQL or Kafka")
      ->type_name("FILE");
  AddChoice<feed::Format>(app, "--format", options.format,
                          {{"json", feed::Format::kJson}, {"protobuf", feed::Format::kProtobuf}},
                          "For stdout, files and Kafka; by default json");
  AddText(app, "--prefix", flags.prefix, "Only the keys that start with this")->type_name("KEY");
  app.add_flag("--hex", flags.hex, "That prefix is in hexadecimal");
  AddParsed(app, "--keyspace", options.keyspace, ParseName,
            "Only this one, such as redis-0; without it, all")
      ->type_name("NAME");
  app.add_flag("--expirations", options.expirations,
               "Add an event, with the last value, at each deadline");
  app.add_flag("--snapshot", options.snapshot, "If the feed is new, send all its keys first");
  app.add_flag("--restart", options.restart, "Give up its place, and begin it anew");
  AddParsed(app, "--max-lag", options.max_lag, ParseLagLimit, "How long its history is kept")
      ->type_name("DURATION")
      ->default_str(FormatDuration(changes::Service::kDefaultMaxLag));
  AddParsed(app, "--max-history", options.max_history_bytes, ParseHistoryLimit,
            "And how much of it, on each node")
      ->type_name("SIZE")
      ->default_str(FormatBytes(changes::Service::kDefaultMaxHistoryBytes));
  flags.node.timeout = kDaemonTimeout;
  AddNodeFlags(app, flags);
}

}  // namespace

void AddFeedCommands(CLI::App& parent, Action& chosen) {
  const auto [app, flags] =
      AddCommand(parent, chosen, "feed", "Stream every change and expiry, in order", RunFeed);
  AddFeedFlags(app, flags);
  app.option_defaults()->group("OPTIONS");
  app.require_subcommand(0, 1);
  const auto list = AddCommand(app, chosen, "list", "Show the feeds and their lag", ListFeeds);
  AddNodeFlags(list.app, list.flags);
  AddNamedCommand(app, chosen, "The feed", "pause", "Send nothing for now, and keep its history",
                  PauseFeed);
  AddNamedCommand(app, chosen, "The feed", "resume", "Go on after a pause", ResumeFeed);
  AddNamedCommand(app, chosen, "The feed", "remove", "End a feed, and let its history go",
                  RemoveFeed);
  const auto promote = AddCommand(
      app, chosen, "promote", "Make the standby at --addr go by its own clock, and refuse its feed",
      PromoteStandby);
  AddNodeFlags(promote.app, promote.flags);
}

}  // namespace ebbkv::cli
