#include "bulk/progress.h"

#include <algorithm>
#include <utility>

namespace ebbkv::bulk {

std::optional<Millis> Progress::State::TimeLeft() const {
  if (total_bytes == 0 || bytes_per_second == 0) return std::nullopt;
  const int64_t left = std::max<int64_t>(total_bytes - done_bytes, 0);
  return std::chrono::seconds((left + bytes_per_second - 1) / bytes_per_second);
}

void Progress::BeginPhase(std::string phase, int64_t total_bytes) {
  const absl::MutexLock lock(mutex_);
  state_ = {.phase = std::move(phase), .total_bytes = total_bytes};
  began_ = std::chrono::steady_clock::now();
}

void Progress::Advance(int64_t bytes, int64_t keys) {
  const absl::MutexLock lock(mutex_);
  state_.done_bytes += bytes;
  state_.keys += keys;
}

Progress::State Progress::state() const {
  const absl::MutexLock lock(mutex_);
  State state = state_;
  const std::chrono::duration<double> spent = std::chrono::steady_clock::now() - began_;
  state.bytes_per_second =
      static_cast<int64_t>(static_cast<double>(state.done_bytes) / std::max(spent.count(), 1e-3));
  return state;
}

void Progress::Warn(std::string warning) {
  constexpr size_t kMaxWarnings = 20;
  const absl::MutexLock lock(mutex_);
  if (warnings_.size() < kMaxWarnings && !std::ranges::contains(warnings_, warning)) {
    warnings_.push_back(std::move(warning));
  }
}

std::vector<std::string> Progress::warnings() const {
  const absl::MutexLock lock(mutex_);
  return warnings_;
}

}  // namespace ebbkv::bulk
