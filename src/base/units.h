#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "ebbkv/clock.h"

// Quantities as people write them. The parsers ignore letter case and spaces around the unit.
namespace ebbkv {

// "4096", "512MiB", "1.5 GB", "2g". KB, MB and so on are decimal; K and KiB are binary.
absl::StatusOr<int64_t> ParseBytes(std::string_view text);
// "500ms", "30s", "1h30m", "2 days". A unit is required.
absl::StatusOr<Millis> ParseDuration(std::string_view text);
// "20%" or "0.2". A bare number of 1 or more could mean either, and is refused.
absl::StatusOr<double> ParseFraction(std::string_view text);

std::string FormatBytes(int64_t bytes);
std::string FormatDuration(Millis duration);
// ISO 8601 in UTC, with milliseconds.
std::string FormatTime(Time time);

}  // namespace ebbkv
