#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

namespace ebbkv::redis {

// What the server has done since it started.
struct Activity {
  // The upper bounds of the latency buckets, in seconds. One more bucket takes the rest.
  static constexpr std::array kLatencyBounds = {0.00005, 0.0001, 0.00025, 0.0005, 0.001,
                                                0.0025,  0.005,  0.01,    0.025,  0.05,
                                                0.1,     0.25,   1.0,     5.0};

  int64_t connections = 0;  // Open now.
  int64_t connections_accepted = 0;
  int64_t connections_refused = 0;
  int64_t commands = 0;
  std::vector<std::pair<std::string_view, int64_t>> by_command;
  // How long batches of pipelined commands waited for their answer.
  std::array<int64_t, kLatencyBounds.size() + 1> latency_counts{};
  double latency_seconds = 0;
};

// One network thread's share of the activity. That thread alone counts; any may read.
class Counters {
 public:
  Counters();

  void CountCommand(size_t index_in_table) { Add(commands_[index_in_table], 1); }
  void CountBatch(std::chrono::nanoseconds latency);
  void AddTo(Activity& activity) const;

 private:
  // With one writer, this needs no locked instruction.
  static void Add(std::atomic<int64_t>& counter, int64_t amount) {
    counter.store(counter.load(std::memory_order_relaxed) + amount, std::memory_order_relaxed);
  }

  std::vector<std::atomic<int64_t>> commands_;
  std::array<std::atomic<int64_t>, Activity::kLatencyBounds.size() + 1> latency_counts_{};
  std::atomic<int64_t> latency_nanoseconds_ = 0;
};

}  // namespace ebbkv::redis
