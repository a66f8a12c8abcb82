#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/time.h"
#include "ebbkv/options.h"
#include "ebbkv/stats.h"
#include "redis/counters.h"
#include "tikv/counters.h"

namespace ebbkv::admin {

// What a member knows of its cluster.
struct ClusterReport {
  uint64_t id = 0;
  uint64_t node = 0;
  // The rest are 0 if placement has not answered.
  uint64_t placement_leader = 0;
  int64_t nodes = 0;  // That have not been removed.
  int64_t nodes_up = 0;
  int64_t regions = 0;
  int64_t replicas = 0;  // On this node, as are the leaders.
  int64_t leaders = 0;
  int64_t leaderless_regions = 0;
  int64_t short_regions = 0;
  bool healthy = false;  // Every region has a leader and its replicas.
};

struct FeedReport {
  std::string name;
  std::string_view state;  // See changes::StateOf().
  Millis lag{0};
  Millis max_lag{0};
  int64_t events = 0;
};

// All that status and metrics show, at one moment.
struct NodeReport {
  Stats stats;
  ReclaimOptions reclaim;
  redis::Activity redis;
  tikv::Activity grpc;
  int64_t uptime_seconds = 0;
  std::optional<ClusterReport> cluster;
  Stamp safe_point;
  std::vector<FeedReport> feeds;
  Millis standby_lag{0};  // How far the time by which it judges deadlines is behind.
};

// By Problem::Kind.
inline constexpr std::array<std::string_view, 7> kProblemNames = {
    "disk_full",       "storage_error", "clock_ahead", "clock_behind",
    "reclaim_overdue", "cluster",       "feed"};

inline std::string_view NameOf(Problem::Kind kind) {
  return kProblemNames.at(std::to_underlying(kind));
}

}  // namespace ebbkv::admin
