#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <deque>
#include <memory>
#include <string>
#include <vector>

#include "absl/synchronization/mutex.h"
#include "base/latency.h"
#include "ebbkv/stats.h"

namespace ebbkv::admin {

struct KeyspaceBytes {
  std::string name;
  int64_t live = 0;
  int64_t dead = 0;
  int64_t overdue = 0;
};

// A node at one moment. The counts are since it started, so any two samples give a rate.
struct Sample {
  Time time;
  Usage usage;
  std::vector<KeyspaceBytes> keyspaces;  // The largest.
  bool has_more_keyspaces = false;
  int64_t requests = 0;
  Latencies latency;
  int64_t written_bytes = 0;
  int64_t reclaimed_bytes = 0;
  int64_t rewritten_bytes = 0;  // By reclaim.
};

// A day of samples in memory, the older ones further apart. Thread-safe.
class History {
 public:
  struct Tier {
    Millis step;
    Millis span;
  };
  static constexpr std::array<Tier, 3> kTiers = {{
      {std::chrono::seconds(2), std::chrono::minutes(10)},
      {std::chrono::seconds(15), std::chrono::hours(1)},
      {std::chrono::minutes(5), std::chrono::days(1)},
  }};

  struct Series {
    Millis step;
    // Oldest first, and each from a later step.
    std::vector<std::shared_ptr<const Sample>> samples;
  };

  // Steps begin at multiples of their length, so that those of all nodes match.
  static Time StepOf(Time time, Millis step) { return time - time.time_since_epoch() % step; }

  // False if a sample of that time would not be kept.
  bool Wants(Time time) const;
  void Add(Sample sample);
  // Up to the newest sample, in the shortest steps that reach that far.
  Series Last(Millis span) const;

 private:
  mutable absl::Mutex mutex_;
  std::array<std::deque<std::shared_ptr<const Sample>>, kTiers.size()> tiers_
      ABSL_GUARDED_BY(mutex_);
};

}  // namespace ebbkv::admin
