#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "ebbkv/clock.h"

namespace ebbkv {

// Live bytes that expire within each span from now.
struct Forecast {
  int64_t minute = 0;
  int64_t hour = 0;
  int64_t day = 0;
};

// What the disk holds. Keys and records are counted before compression, except in `disk_bytes`.
struct Usage {
  int64_t live_bytes = 0;
  int64_t dead_bytes = 0;     // Expired, deleted or overwritten.
  int64_t overdue_bytes = 0;  // Dead for longer than `ReclaimOptions::after`.
  int64_t allowed_overdue_bytes = 0;
  int64_t disk_bytes = 0;    // Allocated to the data directory.
  Millis oldest_overdue{0};  // How far past `ReclaimOptions::after` the oldest such byte is.
  Forecast forecast;
};

// Bytes written since the store was opened.
struct BytesWritten {
  int64_t user = 0;
  int64_t wal = 0;
  int64_t flush = 0;
  int64_t compaction = 0;
};

// What reclaim's own compactions have taken since the store was opened.
struct ReclaimCost {
  int64_t jobs = 0;
  int64_t written_bytes = 0;  // These are among BytesWritten::compaction.
  Millis busy{0};
};

// Something that needs an operator.
struct Problem {
  enum class Kind : uint8_t {
    kDiskFull,
    kStorageError,
    kClockAhead,
    kClockBehind,
    kReclaimOverdue,
    kCluster,  // Never from the library, which runs alone. Nor is the next.
    kFeed
  };

  Kind kind;
  std::string message;  // Cause and remedy.
};

struct Stats {
  // An estimate. Overwrites and deletes show once the write buffer has been flushed.
  Usage usage;
  BytesWritten written;
  int64_t reclaimed_bytes = 0;  // Dropped by compactions since the store was opened.
  std::string reclaim_blocker;  // Why reclaim is not running though it should; usually empty.
  Time now;                     // The time that deadlines are judged by.
  Time floor;                   // Keys with a deadline up to here are gone for good.
  Millis clock_skew{0};         // The wall clock minus `now`.
  std::vector<Problem> problems;
  ReclaimCost reclaim_cost;
  bool reclaim_hurried = false;  // It has been asked to drop all that is dead, and is not done.
  int64_t disk_free_bytes = 0;   // Of the file system, as is the next.
  int64_t disk_capacity_bytes = 0;
};

}  // namespace ebbkv
