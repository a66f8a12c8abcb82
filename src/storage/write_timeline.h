#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>

#include "base/time.h"

namespace ebbkv::storage {

// When recent RocksDB sequence numbers were written, which tells how long an overwritten or
// deleted record has been dead. Not thread-safe.
class WriteTimeline {
 public:
  static WriteTimeline Decode(std::string_view bytes);
  std::string Encode() const;

  // Notes that the writes from `sequence` on happen at `time` or later, and says whether that
  // changed anything. The timeline keeps a resolution of 1/32 of `span`, for twice that span.
  bool Note(uint64_t sequence, Time time, Millis span);

  // The time of a write, rounded down. For one that it has forgotten, the oldest time it knows.
  Time TimeOf(uint64_t sequence) const;

 private:
  struct Point {
    uint64_t sequence;
    Time time;
  };

  std::deque<Point> points_;
};

}  // namespace ebbkv::storage
