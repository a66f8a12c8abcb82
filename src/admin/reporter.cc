#include "admin/reporter.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "absl/strings/str_cat.h"
#include "base/units.h"
#include "changes/registry.h"

namespace ebbkv::admin {
namespace {

constexpr Millis kBriefWait{500};
constexpr Millis kNoticeableLag = std::chrono::seconds(5);
constexpr Millis kLongLag = std::chrono::minutes(1);

// Empty if nothing is wrong with it.
std::string ProblemOf(const v1::Feed& feed, const FeedReport& report) {
  if (!feed.lost().empty()) return std::string(changes::CheckKept(feed).message());
  const std::string behind =
      absl::StrCat("feed ", feed.name(), " is ", FormatDuration(report.lag), " behind");
  if (report.state == "stopped" && report.lag > kLongLag) {
    return behind + ", and no process runs it; start it again, or run `ebbkv feed remove`";
  }
  const bool is_stuck = report.state != "stopped" && report.state != "paused" &&
                        report.lag > kNoticeableLag && !feed.trouble().empty();
  return is_stuck ? absl::StrCat(behind, ": ", feed.trouble()) : "";
}

void ReportFeeds(const v1::FeedList& list, NodeReport& report) {
  const Time now = FromUnixMillis(list.now_ms());
  for (const v1::Feed& feed : list.feeds()) {
    report.feeds.push_back({feed.name(), changes::StateOf(feed, now), changes::LagOf(feed, now),
                            Millis(feed.max_lag_ms()), feed.events()});
    if (std::string problem = ProblemOf(feed, report.feeds.back()); !problem.empty()) {
      report.stats.problems.push_back({Problem::Kind::kFeed, std::move(problem)});
    }
  }
}

void ReportStandby(std::optional<Time> held_at, NodeReport& report) {
  if (!held_at || held_at == storage::FeedTerms::kPromoted) return;
  report.standby_lag = std::max(report.stats.now - *held_at, Millis(0));
  if (report.standby_lag <= kLongLag) return;
  report.stats.problems.push_back(
      {Problem::Kind::kFeed,
       absl::StrCat("this standby is ", FormatDuration(report.standby_lag),
                    " behind its source, and no key expires meanwhile; see to its feed, or run "
                    "`ebbkv feed promote`")});
}

}  // namespace

NodeReport Reporter::ReportOwn() const {
  NodeReport report{node_.GetStats(), node_.options().reclaim, redis_(), tikv_.GetActivity(),
                    (std::chrono::steady_clock::now() - started_) / std::chrono::seconds(1)};
  report.safe_point = node_.store().safe_point();
  ReportFeeds(feeds_.Recall(), report);
  ReportStandby(node_.store().feed_terms()->held_at, report);
  std::ranges::move(coordinator_.Problems(), std::back_inserter(report.stats.problems));
  return report;
}

NodeReport Reporter::Report() const {
  NodeReport report = ReportOwn();
  if (!node_.alone()) report.cluster = ReportCluster(report.stats.problems);
  return report;
}

v1::Cluster Reporter::Survey(bool with_regions) const {
  auto described = coordinator_.Describe(with_regions, kBriefWait);
  if (described.ok()) return *std::move(described);
  v1::Cluster recalled = coordinator_.Recall(with_regions);
  recalled.set_trouble(described.status().message());
  return recalled;
}

ClusterReport Reporter::ReportCluster(std::vector<Problem>& problems) const {
  ClusterReport report{.id = members_.cluster(), .node = members_.self()};
  const auto cluster = coordinator_.Describe(/*with_regions=*/false, kBriefWait);
  const std::string trouble(cluster.ok() ? cluster->trouble() : cluster.status().message());
  report.healthy = trouble.empty();
  if (!report.healthy) problems.push_back({Problem::Kind::kCluster, trouble});
  if (!cluster.ok()) return report;

  report.placement_leader = cluster->placement_leader();
  report.regions = cluster->region_count();
  report.leaderless_regions = cluster->leaderless_regions();
  report.short_regions = cluster->short_regions();
  for (const v1::Cluster::Node& node : cluster->nodes()) {
    if (node.state() == v1::Cluster::Node::TOMBSTONE) continue;
    ++report.nodes;
    report.nodes_up += static_cast<int>(node.silent_ms() == 0);
    if (node.id() != report.node) continue;
    report.replicas = node.replicas();
    report.leaders = node.leaders();
  }
  return report;
}

}  // namespace ebbkv::admin
