#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

#include "base/latency.h"

namespace ebbkv::redis {

// What the server has done since it started.
struct Activity {
  int64_t connections = 0;  // Open now.
  int64_t connections_accepted = 0;
  int64_t connections_refused = 0;
  int64_t commands = 0;
  std::vector<std::pair<std::string_view, int64_t>> by_command;
  // How long batches of pipelined commands waited for their answer.
  Latencies latency;
};

// One network thread's share of the activity. That thread alone counts; any may read.
class Counters {
 public:
  Counters();

  void CountCommand(size_t index_in_table) {
    // With one writer, this needs no locked instruction.
    std::atomic<int64_t>& calls = commands_[index_in_table];
    calls.store(calls.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
  }
  void CountBatch(std::chrono::nanoseconds latency) { latency_.Count(latency); }
  void AddTo(Activity& activity) const;

 private:
  std::vector<std::atomic<int64_t>> commands_;
  LatencyMeter latency_;
};

}  // namespace ebbkv::redis
