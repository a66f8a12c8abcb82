#include "admin/reporter.h"

#include <algorithm>
#include <iterator>

namespace ebbkv::admin {
namespace {

constexpr Millis kBriefWait{500};

}  // namespace

NodeReport Reporter::ReportOwn() const {
  NodeReport report{node_.GetStats(), node_.options().reclaim, redis_(), tikv_.GetActivity(),
                    (std::chrono::steady_clock::now() - started_) / std::chrono::seconds(1)};
  report.safe_point = node_.store().safe_point();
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
