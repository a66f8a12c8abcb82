#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <utility>

#include "ebbkv/options.h"
#include "ebbkv/stats.h"
#include "redis/counters.h"
#include "tikv/counters.h"

namespace ebbkv::admin {

// All that status and metrics show, at one moment.
struct NodeReport {
  Stats stats;
  ReclaimOptions reclaim;
  redis::Activity redis;
  tikv::Activity grpc{};
  int64_t uptime_seconds = 0;
};

// By Problem::Kind.
inline constexpr std::array<std::string_view, 5> kProblemNames = {
    "disk_full", "storage_error", "clock_ahead", "clock_behind", "reclaim_overdue"};

inline std::string_view NameOf(Problem::Kind kind) {
  return kProblemNames.at(std::to_underlying(kind));
}

}  // namespace ebbkv::admin
