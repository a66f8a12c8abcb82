#pragma once

#include <algorithm>
#include <chrono>
#include <thread>

#include "absl/random/random.h"
#include "ebbkv/clock.h"

namespace ebbkv::client {

// The time that one request has left, and the growing pauses between its attempts.
class Patience {
 public:
  explicit Patience(Millis timeout) : end_(Steady::now() + std::min(timeout, kLongest)) {}

  Millis left() const { return std::chrono::ceil<Millis>(end_ - Steady::now()); }

  // False, at once, if no time would be left for another attempt.
  bool Pause() {
    // The jitter keeps clients that failed together from coming back together.
    const Millis pause(absl::Uniform(absl::InsecureBitGen(), step_.count() / 2, step_.count()));
    if (left() <= 2 * pause) return false;
    std::this_thread::sleep_for(pause);
    step_ = std::min(2 * step_, kLongestPause);
    return true;
  }

 private:
  using Steady = std::chrono::steady_clock;
  static constexpr Millis kLongestPause{500};
  static constexpr Millis kLongest = std::chrono::years(1);  // Clocks count in nanoseconds.

  Steady::time_point end_;
  Millis step_{2};
};

}  // namespace ebbkv::client
