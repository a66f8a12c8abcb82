#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/synchronization/mutex.h"
#include "ebbkv/clock.h"

namespace ebbkv::bulk {

// How far a job has come, and what its user should know though it goes on. Thread-safe.
class Progress {
 public:
  struct State {
    // Empty if the total or the rate is not known.
    std::optional<Millis> TimeLeft() const;

    std::string phase;
    int64_t done_bytes = 0;   // Of this phase, as is the rest.
    int64_t total_bytes = 0;  // 0 if it is not known.
    int64_t bytes_per_second = 0;
    int64_t keys = 0;
  };

  void BeginPhase(std::string phase, int64_t total_bytes);
  void Advance(int64_t bytes, int64_t keys);
  State state() const;

  // Keeps the first 20 that differ.
  void Warn(std::string warning);
  std::vector<std::string> warnings() const;

 private:
  mutable absl::Mutex mutex_;
  State state_ ABSL_GUARDED_BY(mutex_);
  std::chrono::steady_clock::time_point began_ ABSL_GUARDED_BY(mutex_);
  std::vector<std::string> warnings_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace ebbkv::bulk
