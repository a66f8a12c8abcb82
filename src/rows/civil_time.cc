#include "rows/civil_time.h"

#include <algorithm>
#include <string>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "base/time.h"

namespace ebbkv::rows {
namespace {

// In `shape`, 9 stands for any digit.
bool StartsAs(std::string_view text, std::string_view shape) {
  const auto fits = [](char have, char want) {
    return want == '9' ? absl::ascii_isdigit(have) : have == want;
  };
  return std::ranges::equal(text.substr(0, shape.size()), shape, fits);
}

int TwoDigits(std::string_view text, size_t at) {
  return (text[at] - '0') * 10 + (text[at + 1] - '0');
}

}  // namespace

std::optional<CivilTime> CivilTime::Read(std::string_view text) {
  if (!StartsAs(text, "9999-99-99")) return std::nullopt;
  CivilTime civil{.year = TwoDigits(text, 0) * 100 + TwoDigits(text, 2),
                  .month = TwoDigits(text, 5),
                  .day = TwoDigits(text, 8),
                  .rest = text.substr(10)};
  if (!StartsAs(civil.rest, " 99:99:99") && !StartsAs(civil.rest, "T99:99:99")) return civil;
  civil.hour = TwoDigits(text, 11);
  civil.minute = TwoDigits(text, 14);
  civil.second = TwoDigits(text, 17);
  civil.rest = text.substr(19);
  if (StartsAs(civil.rest, ".9")) {
    civil.fraction = civil.rest.substr(0, civil.rest.find_first_not_of("0123456789", 1));
    civil.rest.remove_prefix(civil.fraction.size());
  }
  return civil;
}

std::optional<Time> CivilTime::In(absl::TimeZone zone) const {
  const absl::CivilSecond civil(year, month, day, hour, minute, second);
  if (civil.month() != month || civil.day() != day || civil.minute() != minute ||
      civil.second() != second) {
    return std::nullopt;
  }
  int64_t millis = 0;
  for (size_t i = 1; i <= 3; ++i) {
    millis = millis * 10 + (i < fraction.size() ? fraction[i] - '0' : 0);
  }
  return FromUnixMillis(absl::ToUnixMillis(absl::FromCivil(civil, zone)) + millis);
}

absl::StatusOr<absl::TimeZone> ParseTimeZone(std::string_view text) {
  if (absl::EqualsIgnoreCase(text, "UTC")) return absl::UTCTimeZone();
  if (absl::Time midnight; !text.empty() && absl::ParseTime("%Ez", text, &midnight, nullptr)) {
    return absl::FixedTimeZone(static_cast<int>(-absl::ToUnixSeconds(midnight)));
  }
  // A name is a path below the system's zones, and the text may be a dump's.
  const bool is_name = !text.empty() && absl::ascii_isupper(text.front()) && !text.contains('.');
  if (absl::TimeZone zone; is_name && absl::LoadTimeZone(text, &zone)) return zone;
  return absl::InvalidArgumentError(absl::StrCat("this machine knows no time zone '", text,
                                                 "'; give one such as Europe/Berlin or +02:00"));
}

Time FromUnixCount(int64_t count) {
  // As seconds it is the year 5138, and as milliseconds 1973.
  constexpr int64_t kFirstMillis = 100'000'000'000;
  if (count < kFirstMillis) return FromUnixMillis(std::max<int64_t>(count, 0) * 1000);
  while (count >= kFirstMillis * 3000) count /= 1000;
  return FromUnixMillis(count);
}

}  // namespace ebbkv::rows
