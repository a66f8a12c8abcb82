#include "base/latency.h"

#include <algorithm>
#include <functional>

namespace ebbkv {

Latencies& Latencies::operator+=(const Latencies& more) {
  std::ranges::transform(counts, more.counts, counts.begin(), std::plus());
  seconds += more.seconds;
  return *this;
}

Latencies& Latencies::operator-=(const Latencies& earlier) {
  std::ranges::transform(counts, earlier.counts, counts.begin(), std::minus());
  seconds -= earlier.seconds;
  return *this;
}

std::optional<double> Latencies::Quantile(double share) const {
  double rank = share * std::ranges::fold_left(counts, 0.0, std::plus());
  if (rank == 0) return std::nullopt;
  double lower = 0;
  for (size_t i = 0; i < kBounds.size(); ++i) {
    const auto count = static_cast<double>(counts[i]);
    if (rank <= count) return lower + (kBounds[i] - lower) * rank / count;
    rank -= count;
    lower = kBounds[i];
  }
  return lower;
}

void LatencyMeter::Count(std::chrono::nanoseconds latency) {
  const auto& bounds = Latencies::kBounds;
  const double seconds = std::chrono::duration<double>(latency).count();
  counts_[std::ranges::lower_bound(bounds, seconds) - bounds.begin()].fetch_add(
      1, std::memory_order_relaxed);
  microseconds_.fetch_add(std::chrono::round<std::chrono::microseconds>(latency).count(),
                          std::memory_order_relaxed);
}

Latencies LatencyMeter::Read() const {
  Latencies latencies{.seconds = static_cast<double>(microseconds_) / 1e6};
  std::ranges::copy(counts_, latencies.counts.begin());
  return latencies;
}

}  // namespace ebbkv
