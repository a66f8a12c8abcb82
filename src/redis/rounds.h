#pragma once

#include <asio/io_context.hpp>
#include <chrono>
#include <optional>

#include "base/cork.h"

namespace ebbkv::redis {

// Runs a network thread's handlers in rounds, so that the writes that are ready share a log entry.
class Rounds {
 public:
  // Returns once `io` has no work left.
  void Run(asio::io_context& io) {
    // Longer, and the log would idle.
    constexpr std::chrono::microseconds kMaxRound{100};
    for (cork_.emplace(); io.run_one() > 0; cork_.emplace()) {
      if (!Cork::HoldsAny()) continue;
      const auto end = std::chrono::steady_clock::now() + kMaxRound;
      while (io.poll_one() > 0 && Cork::HoldsAny() && std::chrono::steady_clock::now() < end) {
      }
    }
    cork_.reset();
  }

  // For a handler that is about to do something slow.
  void EndRound() { cork_.emplace(); }

 private:
  std::optional<Cork> cork_;
};

}  // namespace ebbkv::redis
