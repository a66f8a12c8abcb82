#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <optional>

namespace ebbkv {

// A histogram of how long something took.
struct Latencies {
  // The upper bounds of the buckets, in seconds. One more bucket takes the rest.
  static constexpr std::array kBounds = {0.00005, 0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005,
                                         0.01,    0.025,  0.05,    0.1,    0.25,  1.0,    5.0};

  std::array<int64_t, kBounds.size() + 1> counts{};
  double seconds = 0;

  Latencies& operator+=(const Latencies& more);
  Latencies& operator-=(const Latencies& earlier);
  // In seconds, interpolated as Prometheus does. Empty if nothing has been counted.
  std::optional<double> Quantile(double share) const;
};

// Thread-safe.
class LatencyMeter {
 public:
  void Count(std::chrono::nanoseconds latency);
  Latencies Read() const;

 private:
  std::array<std::atomic<int64_t>, Latencies::kBounds.size() + 1> counts_{};
  std::atomic<int64_t> microseconds_ = 0;
};

}  // namespace ebbkv
