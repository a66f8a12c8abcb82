#include "base/units.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <optional>
#include <span>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "absl/time/time.h"

namespace ebbkv {
namespace {

struct Unit {
  std::string_view spellings;  // Comma-separated; the first is the one we print.
  double size;
};

constexpr auto kByteUnits = std::to_array<Unit>({
    {"b,,bytes", 1},
    {"kib,ki,k", 0x1p10},
    {"mib,mi,m", 0x1p20},
    {"gib,gi,g", 0x1p30},
    {"tib,ti,t", 0x1p40},
    {"kb", 1e3},
    {"mb", 1e6},
    {"gb", 1e9},
    {"tb", 1e12},
});
constexpr auto kTimeUnits = std::to_array<Unit>({
    {"d,day,days", 86'400'000},
    {"h,hr,hour,hours", 3'600'000},
    {"m,min,minute,minutes", 60'000},
    {"s,sec,second,seconds", 1000},
    {"ms", 1},
});
constexpr auto kFractionUnits = std::to_array<Unit>({{"", 1}, {"%", 0.01}});

// Keeps sums and conversions to integers exact.
constexpr double kMaxQuantity = 0x1p53;

// Takes a number and its unit off the front of `text`.
std::optional<double> ConsumeQuantity(std::string_view& text, std::span<const Unit> units) {
  double number = 0;
  const auto [end, error] =
      std::from_chars(text.begin(), text.end(), number, std::chars_format::fixed);
  if (error != std::errc() || !(number >= 0)) return std::nullopt;
  const std::string_view rest(end, text.end());
  const std::string_view suffix = rest.substr(0, rest.find_first_of("0123456789"));
  text = rest.substr(suffix.size());

  const std::string name = absl::AsciiStrToLower(absl::StripAsciiWhitespace(suffix));
  for (const Unit& unit : units) {
    for (const std::string_view spelling : absl::StrSplit(unit.spellings, ',')) {
      if (spelling == name && number * unit.size < kMaxQuantity) return number * unit.size;
    }
  }
  return std::nullopt;
}

std::optional<double> ParseQuantity(std::string_view text, std::span<const Unit> units) {
  text = absl::StripAsciiWhitespace(text);
  const auto quantity = ConsumeQuantity(text, units);
  return text.empty() ? quantity : std::nullopt;
}

absl::Status NotA(std::string_view kind, std::string_view text, std::string_view examples) {
  return absl::InvalidArgumentError(
      absl::StrCat("'", text, "' is not a ", kind, "; write it like ", examples));
}

}  // namespace

absl::StatusOr<int64_t> ParseBytes(std::string_view text) {
  if (const auto bytes = ParseQuantity(text, kByteUnits)) return std::llround(*bytes);
  return NotA("size", text, "512MiB or 2GB");
}

absl::StatusOr<Millis> ParseDuration(std::string_view text) {
  std::string_view rest = absl::StripAsciiWhitespace(text);
  double total = 0;
  while (const auto part = ConsumeQuantity(rest, kTimeUnits)) {
    total += *part;
    if (total >= kMaxQuantity) break;
    if (rest.empty()) return Millis(std::llround(total));
  }
  return NotA("duration", text, "500ms, 30s or 1h30m");
}

absl::StatusOr<double> ParseFraction(std::string_view text) {
  const auto fraction = ParseQuantity(text, kFractionUnits);
  if (fraction && (*fraction < 1 || text.contains('%'))) return *fraction;
  return NotA("share", text, "20% or 0.2");
}

std::string FormatBytes(int64_t bytes) {
  auto amount = static_cast<double>(bytes);
  if (amount < 1024) return absl::StrCat(bytes, " B");
  for (const std::string_view unit : {"KiB", "MiB", "GiB"}) {
    amount /= 1024;
    if (amount < 1024) return absl::StrFormat("%.1f %s", amount, unit);
  }
  return absl::StrFormat("%.1f TiB", amount / 1024);
}

std::string FormatDuration(Millis duration) {
  const auto millis = static_cast<double>(duration.count());
  for (const Unit& unit : kTimeUnits) {
    if (millis < unit.size) continue;
    return absl::StrCat(std::round(millis / unit.size * 10) / 10,
                        unit.spellings.substr(0, unit.spellings.find(',')));
  }
  return "0s";
}

std::string FormatTime(Time time) {
  return absl::FormatTime("%Y-%m-%d%ET%H:%M:%E3SZ",
                          absl::FromUnixMillis(time.time_since_epoch().count()),
                          absl::UTCTimeZone());
}

}  // namespace ebbkv
