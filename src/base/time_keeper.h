#pragma once

#include <atomic>
#include <chrono>
#include <optional>

#include "absl/status/status.h"
#include "base/time.h"
#include "ebbkv/stats.h"

namespace ebbkv {

// A node's `now`. It follows the wall clock, but never goes back and never stops, and it does not
// take a forward step so large that it is likelier a mistake. Thread-safe.
class TimeKeeper {
 public:
  static constexpr std::chrono::hours kMaxStep{1};
  static constexpr std::chrono::days kMaxDowntime{180};

  // FailedPrecondition if the wall clock is more than kMaxDowntime past `floor`.
  static absl::Status CheckDowntime(const Clock& clock, Time floor);

  // Starts at the wall clock or `floor`, whichever is later. `clock` must outlive the keeper.
  TimeKeeper(const Clock& clock, Time floor);

  // For a member of a cluster, which does not trust its own wall clock. It starts at `floor`, and
  // jumps only by AdvanceTo().
  struct Told {};
  TimeKeeper(const Clock& clock, Time floor, Told);

  // From now on it is as if it had been made with Told.
  void StopFollowingWallClock() { follows_wall_clock_ = false; }

  Time Now();
  void AdvanceTo(Time time);
  // The wall clock minus Now().
  Millis Skew();
  // True while Now() is behind only because the member has just started, or not yet joined.
  bool IsWaitingToBeTold();
  // Set while the wall clock and Now() differ noticeably.
  std::optional<Problem> Disagreement();
  // Follows the wall clock forward, however far.
  void AcceptWallClock();

 private:
  std::chrono::nanoseconds WallOffset() const;

  const Clock& clock_;
  const std::chrono::nanoseconds told_by_ = std::chrono::nanoseconds::min();
  std::atomic<bool> follows_wall_clock_ = true;
  // Now() is the elapsed time plus this. It only grows.
  std::atomic<std::chrono::nanoseconds> offset_;
};

}  // namespace ebbkv
