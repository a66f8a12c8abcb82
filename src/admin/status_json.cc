#include "admin/status_json.h"

#include "admin/json.h"
#include "base/time.h"
#include "base/version.h"

namespace ebbkv::admin {
namespace {

void AddUsage(const Usage& usage, const ReclaimOptions& policy, Json& json) {
  json["live_bytes"] = usage.live_bytes;
  json["dead_bytes"] = usage.dead_bytes;
  json["overdue_bytes"] = usage.overdue_bytes;
  json["allowed_overdue_bytes"] = usage.allowed_overdue_bytes;
  json["disk_bytes"] = usage.disk_bytes;
  json["forecast"] = {{"minute", usage.forecast.minute},
                      {"hour", usage.forecast.hour},
                      {"day", usage.forecast.day}};
  json["reclaim"] = {{"after_ms", policy.after.count()},
                     {"slack", policy.slack},
                     {"oldest_overdue_ms", usage.oldest_overdue.count()}};
}

}  // namespace

std::string StatusJson(const NodeReport& report) {
  const Stats& stats = report.stats;
  Json json = {{"version", kVersion},
               {"uptime_seconds", report.uptime_seconds},
               {"healthy", stats.problems.empty()},
               {"problems", Json::array()}};
  for (const Problem& problem : stats.problems) {
    json["problems"].push_back({{"kind", NameOf(problem.kind)}, {"message", problem.message}});
  }
  AddUsage(stats.usage, report.reclaim, json);
  json["reclaim"]["blocker"] = stats.reclaim_blocker;
  json["reclaim"]["reclaimed_bytes"] = stats.reclaimed_bytes;
  json["reclaim"]["hurried"] = stats.reclaim_hurried;
  json["reclaim"]["jobs"] = stats.reclaim_cost.jobs;
  json["reclaim"]["rewritten_bytes"] = stats.reclaim_cost.written_bytes;
  json["reclaim"]["busy_ms"] = stats.reclaim_cost.busy.count();
  json["disk_free_bytes"] = stats.disk_free_bytes;
  json["disk_capacity_bytes"] = stats.disk_capacity_bytes;
  json["written"] = {{"user_bytes", stats.written.user},
                     {"wal_bytes", stats.written.wal},
                     {"flush_bytes", stats.written.flush},
                     {"compaction_bytes", stats.written.compaction}};
  json["clock"] = {{"now_ms", ToUnixMillis(stats.now)},
                   {"floor_ms", ToUnixMillis(stats.floor)},
                   {"skew_ms", stats.clock_skew.count()}};
  json["redis"] = {{"connections", report.redis.connections}, {"commands", report.redis.commands}};
  json["grpc"] = {{"requests", report.grpc.total()}};
  if (const auto& cluster = report.cluster) {
    // As text, since JavaScript would round it.
    json["cluster"] = {
        {"id", std::to_string(cluster->id)}, {"node", cluster->node},
        {"healthy", cluster->healthy},       {"placement_leader", cluster->placement_leader},
        {"nodes", cluster->nodes},           {"nodes_up", cluster->nodes_up},
        {"regions", cluster->regions},       {"replicas_here", cluster->replicas},
        {"leaders_here", cluster->leaders}};
  }
  return Dump(json, 2);
}

std::string AuditJson(const storage::AuditReport& report) {
  Json json = {{"within_promise", report.within_promise()},
               {"live_keys", report.live_keys},
               {"expired_bytes", report.expired_bytes}};
  AddUsage(report.usage, report.policy, json);
  return Dump(json, 2);
}

}  // namespace ebbkv::admin
