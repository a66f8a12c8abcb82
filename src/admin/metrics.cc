#include "admin/metrics.h"

#include <prometheus/metric_family.h>
#include <prometheus/text_serializer.h>

#include <algorithm>
#include <limits>
#include <vector>

#include "admin/sync_status.h"
#include "base/version.h"

namespace ebbkv::admin {
namespace {

using prometheus::MetricFamily;
using prometheus::MetricType;

double Seconds(Millis duration) { return std::chrono::duration<double>(duration).count(); }

// Adds samples to one family. The reference is good until the next family is begun.
class Family {
 public:
  explicit Family(MetricFamily& family) : family_(family) {}

  Family& Add(auto value, std::string_view label = "", std::string_view label_value = "") {
    prometheus::ClientMetric& metric = family_.metric.emplace_back();
    metric.gauge.value = metric.counter.value = static_cast<double>(value);
    if (!label.empty()) metric.label.push_back({std::string(label), std::string(label_value)});
    return *this;
  }

  // For the sample that was added last.
  Family& With(std::string_view label, std::string_view value) {
    family_.metric.back().label.push_back({std::string(label), std::string(value)});
    return *this;
  }

 private:
  MetricFamily& family_;
};

MetricFamily Histogram(const char* name, const char* help, const Latencies& latencies) {
  const auto& bounds = Latencies::kBounds;
  prometheus::ClientMetric metric;
  auto& histogram = metric.histogram;
  histogram.sample_sum = latencies.seconds;
  for (size_t i = 0; i < latencies.counts.size(); ++i) {
    histogram.sample_count += latencies.counts[i];
    histogram.bucket.push_back(
        {histogram.sample_count,
         i < bounds.size() ? bounds[i] : std::numeric_limits<double>::infinity()});
  }
  return {name, help, MetricType::Histogram, {metric}};
}

void AddFeeds(const NodeReport& report, std::vector<MetricFamily>& families) {
  const auto add = [&](const char* name, const char* help, MetricType type, auto value_of) {
    Family family(families.emplace_back(name, help, type));
    for (const FeedReport& feed : report.feeds) family.Add(value_of(feed), "feed", feed.name);
  };
  add("ebbkv_feed_lag_seconds", "How far the feed's checkpoint is behind.", MetricType::Gauge,
      [](const FeedReport& feed) { return Seconds(feed.lag); });
  add("ebbkv_feed_max_lag_seconds", "The lag at which its history is given up.", MetricType::Gauge,
      [](const FeedReport& feed) { return Seconds(feed.max_lag); });
  add("ebbkv_feed_paused", "1 while it is paused.", MetricType::Gauge,
      [](const FeedReport& feed) { return feed.state == "paused"; });
  add("ebbkv_feed_lost", "1 once its history has been given up.", MetricType::Gauge,
      [](const FeedReport& feed) { return feed.state == "lost"; });
  add("ebbkv_feed_events_total", "Events that its sink has taken.", MetricType::Counter,
      [](const FeedReport& feed) { return feed.events; });
  Family(families.emplace_back("ebbkv_standby_lag_seconds",
                               "How far a standby is behind its source, or 0.", MetricType::Gauge))
      .Add(Seconds(report.standby_lag));
}

void AddSyncs(const v1::SyncList& list, std::vector<MetricFamily>& families) {
  Family states(families.emplace_back("ebbkv_sync_state", "1 for the state that the sync is in.",
                                      MetricType::Gauge));
  for (const v1::Sync& sync : list.syncs()) {
    for (const std::string_view state : kSyncStates) {
      states.Add(StateOf(sync) == state, "sync", sync.name()).With("state", state);
    }
  }
  using Source = v1::SyncSource;
  const auto add = [&](const char* name, const char* help, MetricType type, auto value_of) {
    Family family(families.emplace_back(name, help, type));
    for (const v1::Sync& sync : list.syncs()) {
      for (const Source& source : sync.sources()) {
        family.Add(value_of(sync, source), "sync", sync.name()).With("source", source.name());
      }
    }
  };
  add("ebbkv_sync_lag_seconds", "How far the copy is behind this source.", MetricType::Gauge,
      [](const v1::Sync& sync, const Source& source) { return Seconds(LagOf(sync, source)); });
  add("ebbkv_sync_phase", "0 while it connects, 1 while it copies, 2 while it follows the binlog.",
      MetricType::Gauge, [](const v1::Sync&, const Source& source) { return source.phase(); });
  add("ebbkv_sync_rows_total", "Row changes applied from the binlog.", MetricType::Counter,
      [](const v1::Sync&, const Source& source) { return source.rows(); });
  add("ebbkv_sync_tables", "Tables that the rules take from this source.", MetricType::Gauge,
      [](const v1::Sync&, const Source& source) { return source.tables(); });
  add("ebbkv_sync_tables_to_copy", "Those of them that have yet to be copied.", MetricType::Gauge,
      [](const v1::Sync&, const Source& source) { return source.tables_to_copy(); });
  add("ebbkv_sync_copied_rows", "Rows read by the copy that is under way, or by the last.",
      MetricType::Gauge,
      [](const v1::Sync&, const Source& source) { return source.copied_rows(); });
}

}  // namespace

std::string MetricsText(const NodeReport& report, std::span<const KeyspaceBytes> keyspaces,
                        const v1::SyncList& syncs) {
  std::vector<MetricFamily> families;
  const auto gauge = [&](const char* name, const char* help) {
    return Family(families.emplace_back(name, help, MetricType::Gauge));
  };
  const auto counter = [&](const char* name, const char* help) {
    return Family(families.emplace_back(name, help, MetricType::Counter));
  };
  const Stats& stats = report.stats;
  const Usage& usage = stats.usage;

  gauge("ebbkv_build_info", "Always 1.").Add(1, "version", kVersion);
  gauge("ebbkv_uptime_seconds", "Time since the node started.").Add(report.uptime_seconds);
  Family problems = gauge("ebbkv_problem", "1 while status reports a problem of this kind.");
  for (const std::string_view kind : kProblemNames) {
    problems.Add(std::ranges::any_of(stats.problems,
                                     [&](const Problem& p) { return NameOf(p.kind) == kind; }),
                 "kind", kind);
  }
  gauge("ebbkv_clock_skew_seconds", "The wall clock minus the node's time.")
      .Add(Seconds(stats.clock_skew));

  gauge("ebbkv_live_bytes", "Keys and records that clients can read.").Add(usage.live_bytes);
  gauge("ebbkv_dead_bytes", "Expired, deleted or overwritten, and still on disk.")
      .Add(usage.dead_bytes);
  gauge("ebbkv_overdue_bytes", "Dead for longer than --reclaim-after.").Add(usage.overdue_bytes);
  gauge("ebbkv_allowed_overdue_bytes", "The promised bound on overdue bytes.")
      .Add(usage.allowed_overdue_bytes);
  gauge("ebbkv_oldest_overdue_seconds", "How long the oldest overdue byte has been so.")
      .Add(Seconds(usage.oldest_overdue));
  gauge("ebbkv_disk_bytes", "Allocated to the data directory.").Add(usage.disk_bytes);
  gauge("ebbkv_disk_free_bytes", "Free on the data directory's file system.")
      .Add(stats.disk_free_bytes);
  gauge("ebbkv_disk_capacity_bytes", "The size of that file system.")
      .Add(stats.disk_capacity_bytes);
  Family live = gauge("ebbkv_keyspace_live_bytes", "Live bytes of the largest keyspaces.");
  for (const KeyspaceBytes& bytes : keyspaces) live.Add(bytes.live, "keyspace", bytes.name);
  Family dead = gauge("ebbkv_keyspace_dead_bytes", "Dead bytes of the largest keyspaces.");
  for (const KeyspaceBytes& bytes : keyspaces) dead.Add(bytes.dead, "keyspace", bytes.name);
  gauge("ebbkv_expiring_bytes", "Live bytes that expire within this span.")
      .Add(usage.forecast.minute, "within", "minute")
      .Add(usage.forecast.hour, "within", "hour")
      .Add(usage.forecast.day, "within", "day");
  counter("ebbkv_reclaimed_bytes_total", "Dead bytes that have left the disk.")
      .Add(stats.reclaimed_bytes);
  counter("ebbkv_reclaim_rewritten_bytes_total", "Written by reclaim's own compactions.")
      .Add(stats.reclaim_cost.written_bytes);
  counter("ebbkv_reclaim_busy_seconds_total", "Time that those compactions have taken.")
      .Add(Seconds(stats.reclaim_cost.busy));
  counter("ebbkv_written_bytes_total", "Bytes written, by cause.")
      .Add(stats.written.user, "by", "user")
      .Add(stats.written.wal, "by", "wal")
      .Add(stats.written.flush, "by", "flush")
      .Add(stats.written.compaction, "by", "compaction");

  gauge("ebbkv_redis_connections", "Open connections.").Add(report.redis.connections);
  counter("ebbkv_redis_connections_refused_total", "Connections over --max-connections.")
      .Add(report.redis.connections_refused);
  Family commands = counter("ebbkv_redis_commands_total", "Commands received.");
  for (const auto& [name, calls] : report.redis.by_command) {
    if (calls > 0) commands.Add(calls, "command", name);
  }
  families.push_back(Histogram("ebbkv_redis_batch_seconds",
                               "Time to answer a command, or a pipeline's commands together.",
                               report.redis.latency));

  Family requests =
      counter("ebbkv_grpc_requests_total", "RawKV and TxnKV requests, alone or in a batch.");
  for (size_t i = 0; i < report.grpc.requests.size(); ++i) {
    const int64_t calls = report.grpc.requests[i];
    if (calls > 0) requests.Add(calls, "method", tikv::kMethodNames[i]);
  }
  families.push_back(Histogram("ebbkv_grpc_batch_seconds",
                               "Time to answer a TiKV request, or a batch's requests together.",
                               report.grpc.latency));

  gauge("ebbkv_txn_safe_point_seconds", "The Unix time below which no snapshot can be read.")
      .Add(Seconds(report.safe_point.time().time_since_epoch()));

  AddFeeds(report, families);
  AddSyncs(syncs, families);
  if (const auto& cluster = report.cluster) {
    gauge("ebbkv_cluster_nodes", "Nodes of the cluster, as placement sees them.")
        .Add(cluster->nodes_up, "state", "up")
        .Add(cluster->nodes - cluster->nodes_up, "state", "down");
    gauge("ebbkv_cluster_regions", "Regions of the cluster.").Add(cluster->regions);
    gauge("ebbkv_cluster_placement_reachable", "1 if the leader of placement answers this node.")
        .Add(cluster->placement_leader != 0);
    gauge("ebbkv_cluster_leaderless_regions", "Regions that have no leader.")
        .Add(cluster->leaderless_regions);
    gauge("ebbkv_cluster_short_regions", "Regions with a leader, but too few current replicas.")
        .Add(cluster->short_regions);
    gauge("ebbkv_replicas", "Replicas on this node.").Add(cluster->replicas);
    gauge("ebbkv_leaders", "Regions that this node leads.").Add(cluster->leaders);
  }
  return prometheus::TextSerializer().Serialize(families);
}

}  // namespace ebbkv::admin
