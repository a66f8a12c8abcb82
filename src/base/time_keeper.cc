#include "base/time_keeper.h"

#include "absl/strings/str_cat.h"
#include "base/atomic_max.h"
#include "base/units.h"

namespace ebbkv {
namespace {

// Leap seconds and small NTP steps are not worth an alarm.
constexpr std::chrono::seconds kToleratedSkew{2};
// A member that has just started is behind until it has heard from the others.
constexpr std::chrono::seconds kTimeToBeTold{5};

}  // namespace

absl::Status TimeKeeper::CheckDowntime(const Clock& clock, Time floor) {
  const Millis downtime = std::chrono::floor<Millis>(clock.Wall()) - floor.time_since_epoch();
  if (downtime <= kMaxDowntime) return absl::OkStatus();
  return absl::FailedPreconditionError(absl::StrCat(
      "the clock is ", FormatDuration(downtime),
      " past this store's last use, and following it would expire keys for good; correct the "
      "clock or, if it is right, start with --accept-clock"));
}

TimeKeeper::TimeKeeper(const Clock& clock, Time floor)
    : clock_(clock), offset_(std::max(WallOffset(), floor.time_since_epoch() - clock.Elapsed())) {}

TimeKeeper::TimeKeeper(const Clock& clock, Time floor, Told)
    : clock_(clock),
      told_by_(clock.Elapsed() + kTimeToBeTold),
      follows_wall_clock_(false),
      offset_(floor.time_since_epoch() - clock.Elapsed()) {}

void TimeKeeper::AdvanceTo(Time time) {
  RaiseTo(offset_, time.time_since_epoch() - clock_.Elapsed());
}

std::chrono::nanoseconds TimeKeeper::WallOffset() const {
  // In this order, a pause between the readings cannot look like a forward step.
  const auto wall = clock_.Wall();
  return wall - clock_.Elapsed();
}

Time TimeKeeper::Now() {
  const auto wall = clock_.Wall();
  const auto elapsed = clock_.Elapsed();
  if (follows_wall_clock_ && wall - elapsed - offset_.load() <= kMaxStep) {
    RaiseTo(offset_, wall - elapsed);
  }
  return Time(std::chrono::floor<Millis>(elapsed + offset_.load()));
}

Millis TimeKeeper::Skew() {
  Now();
  return std::chrono::round<Millis>(WallOffset() - offset_.load());
}

bool TimeKeeper::IsWaitingToBeTold() {
  // One that has yet to join counts from 1970.
  const bool was_never_told = Now().time_since_epoch() < std::chrono::years(1);
  return !follows_wall_clock_ && Skew() > kToleratedSkew &&
         (was_never_told || clock_.Elapsed() < told_by_);
}

std::optional<Problem> TimeKeeper::Disagreement() {
  if (IsWaitingToBeTold()) return std::nullopt;
  const Millis skew = Skew();
  if (!follows_wall_clock_ && skew > kToleratedSkew) {
    return Problem{Problem::Kind::kClockAhead,
                   absl::StrCat("the wall clock is ", FormatDuration(skew),
                                " ahead of the cluster's time, which follows only a majority of "
                                "its members; correct the clock, or bring those members back")};
  }
  if (skew > kMaxStep) {
    return Problem{Problem::Kind::kClockAhead,
                   absl::StrCat("the wall clock jumped ", FormatDuration(skew),
                                " ahead and is not being followed; correct it or, if it is right, "
                                "run `ebbkv clock accept`")};
  }
  if (skew < -kToleratedSkew) {
    return Problem{Problem::Kind::kClockBehind,
                   absl::StrCat("the wall clock is ", FormatDuration(-skew),
                                " behind the store's time, which never goes back; TTLs still run "
                                "true, but absolute deadlines come early; correct the clock")};
  }
  return std::nullopt;
}

void TimeKeeper::AcceptWallClock() { RaiseTo(offset_, WallOffset()); }

}  // namespace ebbkv
