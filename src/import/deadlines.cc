#include "import/deadlines.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <utility>
#include <vector>

#include "absl/base/no_destructor.h"
#include "absl/status/status_macros.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "base/units.h"
#include "import/piece.h"
#include "rows/civil_time.h"

namespace ebbkv::import {
namespace {

bool MeansNever(std::string_view text) {
  return text == "-1" || absl::EqualsIgnoreCase(text, "never");
}

absl::Status BadDeadline(std::string_view text, std::string_view fault) {
  return absl::InvalidArgumentError(absl::StrCat("the deadline ", Quoted(text), " ", fault));
}

const std::vector<std::string>& Spellings() {
  static const absl::NoDestructor<std::vector<std::string>> kAll([] {
    std::vector<std::string> all = {"%Y-%m-%d%ET%H:%M:%E*S%Ez", "%Y-%m-%d%ET%H:%M%Ez",
                                    "%Y-%m-%d%ET%H:%M",         "%E4Y%m%d%ET%H%M%S%Ez",
                                    "%E4Y%m%d%ET%H%M%S",        "%a %b %d %H:%M:%S %Y",
                                    "%a %b %d %H:%M:%S %Ez %Y"};
    for (const char* date : {"%Y-%m-%d", "%d %b %Y", "%d-%b-%Y", "%d. %b %Y", "%b %d %Y",
                             "%a %d %b %Y", "%a %b %d %Y"}) {
      for (const char* time : {"", " %H:%M:%E*S", " %H:%M", " %I:%M:%E*S %p", " %I:%M %p"}) {
        for (const char* zone : {"", " %Ez"}) all.push_back(absl::StrCat(date, time, zone));
      }
    }
    return all;
  }());
  return *kAll;
}

// Three numbers with the same mark between them.
struct NumericDate {
  static std::optional<NumericDate> Read(std::string_view text) {
    NumericDate date;
    const char* at = text.begin();
    for (size_t i = 0; i < date.numbers.size(); ++i) {
      if (i == 1 && at != text.end() && std::string_view("-/.").contains(*at)) date.mark = *at;
      if (i > 0 && (at == text.end() || *at != date.mark)) return std::nullopt;
      if (i > 0) ++at;
      const auto [end, error] = std::from_chars(at, text.end(), date.numbers[i]);
      if (error != std::errc()) return std::nullopt;
      if (i == 0) date.has_year_first = end - at >= 4;
      at = end;
    }
    date.rest = {at, text.end()};
    return date;
  }

  std::array<uint32_t, 3> numbers{};
  char mark = '-';
  bool has_year_first = false;
  std::string_view rest;
};

}  // namespace

absl::StatusOr<Millis> ParseTtl(std::string_view text) {
  constexpr Millis kMaxTtl = std::chrono::years(10'000);
  if (MeansNever(text)) return kForever;
  const size_t point = text.find('.');
  if (point <= 3 && text.size() == point + 4 && text.front() != '0' &&
      absl::ascii_isdigit(text.back())) {
    return absl::InvalidArgumentError(
        absl::StrCat("the TTL ", Quoted(text),
                     " may have a point for thousands; leave that out, or add the unit s"));
  }
  if (double number = 0; text.size() > 9 && absl::SimpleAtod(text, &number) && number >= 1e9) {
    return absl::InvalidArgumentError(
        absl::StrCat("the TTL ", Quoted(text),
                     " looks like a Unix time; if it is one, name its "
                     "column with --expires-column, and if not, add the unit s"));
  }
  absl::StatusOr<Millis> ttl = Millis(0);
  if (int32_t seconds = 0; absl::SimpleAtoi(text, &seconds)) {
    ttl = std::chrono::seconds(seconds);
  } else {
    ttl = ParseDuration(absl::ascii_isdigit(text.back()) ? absl::StrCat(text, "s") : text);
  }
  if (ttl.ok() && *ttl > Millis(0) && *ttl <= kMaxTtl) return ttl;
  // Some systems take 0 for "never", and others for "at once".
  return absl::InvalidArgumentError(
      absl::StrCat("the TTL ", Quoted(text),
                   " is not a number of seconds above 0; write one such as 3600 or 12h, or -1 for "
                   "a key that never expires"));
}

absl::StatusOr<Deadline> DeadlineParser::Parse(std::string_view text) {
  if (const auto iso = rows::CivilTime::Read(text);
      iso && (iso->rest.empty() || iso->rest == "Z")) {
    if (const Deadline time = iso->In(iso->rest.empty() ? zone_ : absl::UTCTimeZone())) return time;
  }
  if (MeansNever(text)) return std::nullopt;
  if (double number = 0; absl::SimpleAtod(text, &number)) return ParseNumber(text, number);
  ABSL_ASSIGN_OR_RETURN(const std::string reordered, Reorder(text));
  const std::string plain = absl::StrReplaceAll(reordered, {{",", " "},
                                                            {"\u202f", " "},
                                                            {"UTC+", "+"},
                                                            {"GMT+", "+"},
                                                            {"UTC-", "-"},
                                                            {"GMT-", "-"},
                                                            {"UTC", "Z"},
                                                            {"GMT", "Z"}});
  if (const Deadline time = TrySpellings(plain)) return time;
  return BadDeadline(text,
                     "is no date that can be read; write it like 2026-12-31 23:59:59, with a zone "
                     "as +01:00 if it has one");
}

absl::StatusOr<Time> DeadlineParser::ParseNumber(std::string_view text, double number) const {
  constexpr double kFirstUnixTime = 1e8;  // In 1973.
  // As a Unix time, any of these would be long ago or centuries ahead.
  const std::string_view compact = "%E4Y%m%d%H%M%S";
  if (text.starts_with("20") && (text.size() == 8 || text.size() == 12 || text.size() == 14)) {
    absl::Time time;
    if (absl::ParseTime(compact.substr(0, text.size()), text, zone_, &time, nullptr)) {
      return FromUnixMillis(absl::ToUnixMillis(time));
    }
  }
  if (absl::StrContainsIgnoreCase(text, 'e')) {
    return BadDeadline(text, "was rounded by a spreadsheet; format the column as text or as dates");
  }
  if (int64_t count = 0; absl::SimpleAtoi(text, &count) && number >= kFirstUnixTime) {
    return rows::FromUnixCount(count);
  }
  if (number >= kFirstUnixTime && number < 1000 * kFirstUnixTime) {
    return FromUnixMillis(std::llround(number * 1000));
  }
  if (number >= kFirstUnixTime && number < 1e18) {
    return rows::FromUnixCount(static_cast<int64_t>(number));
  }
  return BadDeadline(text,
                     "is no Unix time; if it is a spreadsheet's day number, format the column as "
                     "dates, and if it is a TTL, name the column with --ttl-column. -1 is never");
}

absl::StatusOr<std::string> DeadlineParser::Reorder(std::string_view text) const {
  const std::optional<NumericDate> date = NumericDate::Read(text);
  if (!date) return std::string(text);
  auto [year, month, day] = date->numbers;
  if (!date->has_year_first) {
    std::swap(year, day);
    if (!order_ && date->mark == '-' && year < 100) {
      return BadDeadline(text, "may have the year first or last; write all four of its digits");
    }
    // No one writes the month first with dots.
    const bool is_day_first = date->mark == '.' || day > 12 || day == month;
    if (!order_ && !is_day_first && month <= 12) {
      return BadDeadline(text, "may have the day or the month first; add --date-order dmy or mdy");
    }
    if (order_ ? order_ == DateOrder::kMonthFirst : !is_day_first) std::swap(month, day);
  }
  return absl::StrFormat("%d-%02d-%02d%s", year, month, day, date->rest);
}

std::optional<Time> DeadlineParser::TrySpellings(const std::string& text) {
  const std::vector<std::string>& spellings = Spellings();
  for (size_t tried = 0; tried < spellings.size(); ++tried) {
    const size_t i = (last_spelling_ + tried) % spellings.size();
    absl::Time time;
    if (!absl::ParseTime(spellings[i], text, zone_, &time, nullptr)) continue;
    if (std::abs(absl::ToCivilYear(time, zone_).year()) > 9999) continue;
    // A year of two digits is of this century, as far as 68. Beyond that it is a guess.
    if (absl::ToCivilYear(time, zone_).year() < 100) {
      const std::string spelling = absl::StrReplaceAll(spellings[i], {{"%Y", "%y"}});
      if (!absl::ParseTime(spelling, text, zone_, &time, nullptr)) continue;
      if (absl::ToCivilYear(time, zone_).year() < 2000) continue;
    }
    last_spelling_ = i;
    return FromUnixMillis(absl::ToUnixMillis(time));
  }
  return std::nullopt;
}

}  // namespace ebbkv::import
