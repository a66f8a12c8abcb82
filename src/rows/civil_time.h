#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "ebbkv/clock.h"

namespace ebbkv::rows {

// A date and perhaps a time, as MySQL and ISO 8601 write them: 2026-12-31 23:59:59.5. It is read
// here because a general parser takes longer than all the rest of a row.
struct CivilTime {
  // Reads the start of `text`. Only the shape is checked, since MySQL has dates with zeros.
  static std::optional<CivilTime> Read(std::string_view text);

  // Empty unless the calendar has it. Time below a millisecond is dropped.
  std::optional<Time> In(absl::TimeZone zone) const;

  int year = 0;
  int month = 0;
  int day = 0;
  int hour = 0;
  int minute = 0;
  int second = 0;
  std::string_view fraction;  // With its point.
  std::string_view rest;      // What follows in the text.
};

// "UTC", "+02:00" or "Europe/Berlin".
absl::StatusOr<absl::TimeZone> ParseTimeZone(std::string_view text);

// A count from 1970 in seconds, milliseconds, microseconds or nanoseconds, as its size shows.
Time FromUnixCount(int64_t count);

}  // namespace ebbkv::rows
