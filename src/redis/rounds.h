#pragma once

#include <asio/io_context.hpp>
#include <chrono>

#include "base/cork.h"

namespace ebbkv::redis {

// Runs a network thread's handlers in rounds, so that the writes that are ready share a log entry.
// Returns once `io` has no work left.
inline void RunInRounds(asio::io_context& io) {
  // Longer, and the log would idle.
  constexpr std::chrono::microseconds kMaxRound{100};
  for (const Cork cork; io.run_one() > 0; Cork::Release()) {
    if (!Cork::HoldsAny()) continue;
    const auto end = std::chrono::steady_clock::now() + kMaxRound;
    while (io.poll_one() > 0 && Cork::HoldsAny() && std::chrono::steady_clock::now() < end) {
    }
  }
}

}  // namespace ebbkv::redis
