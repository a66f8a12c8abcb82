#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "base/time.h"
#include "import/options.h"

// TTLs and deadlines as people and their tools write them. Each parser takes text that is not empty
// and has no spaces around it. "never" and -1 are none.
namespace ebbkv::import {

// "3600", "1.5" or "12h". kForever for none.
absl::StatusOr<Millis> ParseTtl(std::string_view text);

// Not thread-safe, as it tries the last spelling first.
class DeadlineParser {
 public:
  // `zone` is for a time that names none.
  DeadlineParser(absl::TimeZone zone, std::optional<DateOrder> order)
      : zone_(zone), order_(order) {}

  absl::StatusOr<Deadline> Parse(std::string_view text);

 private:
  absl::StatusOr<Time> ParseNumber(std::string_view text, double number) const;
  // Puts a leading date of three numbers into ISO's order.
  absl::StatusOr<std::string> Reorder(std::string_view text) const;
  std::optional<Time> TrySpellings(const std::string& text);

  absl::TimeZone zone_;
  std::optional<DateOrder> order_;
  size_t last_spelling_ = 0;
};

}  // namespace ebbkv::import
