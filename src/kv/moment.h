#pragma once

#include <algorithm>

#include "base/time.h"

namespace ebbkv::kv {

// Judges deadlines at one time, and remembers if a verdict is not yet safe to tell a client.
class Moment {
 public:
  // `floor` must have been read before the records that are to be judged.
  Moment(Time now, Time floor) : now_(std::max(now, floor)), floor_(floor) {}

  Time now() const { return now_; }

  bool IsLive(Deadline deadline) {
    if (!HasPassed(deadline, now_)) {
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
  Time floor_;
  Time valid_until_ = Time::max();
  bool ahead_of_floor_ = false;
};

}  // namespace ebbkv::kv
