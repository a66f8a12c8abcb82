#pragma once

#include <algorithm>

#include "base/time.h"

namespace ebbkv::kv {

// Judges deadlines at one time, and remembers if a verdict is not yet safe to tell a client.
class Moment {
 public:
  // `floor` must have been read before the records that are to be judged.
  // No deadline after `held_at` passes.
  Moment(Time now, Time floor, Time held_at)
      : now_(std::max(now, floor)), judged_at_(std::min(now_, held_at)), floor_(floor) {}

  Time now() const { return now_; }
  Time judged_at() const { return judged_at_; }

  bool IsLive(Deadline deadline) {
    if (!HasPassed(deadline, judged_at_)) {
      valid_until_ = std::min(valid_until_, deadline.value_or(Time::max()));
      return true;
    }
    ahead_of_floor_ |= *deadline > floor_;
    return false;
  }

  // Something has expired by the clock but not by the floor. A crash, a clock step or a write that
  // is in the log could still bring it back, so the reply must wait for the floor to rise.
  bool ahead_of_floor() const { return ahead_of_floor_; }
  // The earliest deadline of what was found live.
  Time valid_until() const { return valid_until_; }

 private:
  Time now_;
  Time judged_at_;
  Time floor_;
  Time valid_until_ = Time::max();
  bool ahead_of_floor_ = false;
};

}  // namespace ebbkv::kv
