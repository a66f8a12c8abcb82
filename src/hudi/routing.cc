#include "hudi/routing.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <chrono>
#include <cstdint>
#include <cstdlib>
#include <vector>

#include "absl/strings/ascii.h"

namespace ebbkv::hudi {
namespace {

std::vector<std::string_view> RunsOfDigits(std::string_view text) {
  std::vector<std::string_view> runs;
  for (const char* at = text.begin();
       (at = std::find_if(at, text.end(), absl::ascii_isdigit)) != text.end();) {
    const std::string_view run(at, std::find_if_not(at, text.end(), absl::ascii_isdigit));
    at = run.end();
    // A date in one piece, perhaps with an hour and a minute.
    if (run.size() == 8 || run.size() == 10 || run.size() == 12) {
      runs.insert(runs.end(), {run.substr(0, 4), run.substr(4, 2), run.substr(6, 2)});
    } else {
      runs.push_back(run);
    }
  }
  return runs;
}

int NumberOf(std::string_view digits) {
  int number = 0;
  std::from_chars(digits.begin(), digits.end(), number);
  return number;
}

}  // namespace

size_t ShardOf(std::string_view key, size_t shards) {
  uint32_t hash = 0;
  for (size_t at = 0; at < key.size();) {
    const auto first = static_cast<uint8_t>(key[at++]);
    if (first < 0x80) {
      hash = hash * 31 + first;
      continue;
    }
    const int bytes = std::countl_one(first);
    uint32_t point = first & (0x7fU >> bytes);
    for (int i = 1; i < bytes && at < key.size(); ++i) point = point << 6 | (key[at++] & 0x3f);
    // Java has such a character as a pair of surrogates.
    if (point > 0xffff) {
      hash = hash * 31 + 0xd7c0 + (point >> 10);
      point = 0xdc00 + point % 0x400;
    }
    hash = hash * 31 + point;
  }
  return static_cast<uint32_t>(std::abs(int64_t{static_cast<int32_t>(hash)})) %
         static_cast<uint32_t>(shards);
}

std::optional<Time> EndOfDateIn(std::string_view partition) {
  using namespace std::chrono;
  const std::vector<std::string_view> runs = RunsOfDigits(partition);
  for (size_t i = 0; i + 1 < runs.size(); ++i) {
    const year_month month_named(year(NumberOf(runs[i])), month(NumberOf(runs[i + 1])));
    if (runs[i].size() != 4 || runs[i + 1].size() > 2 || !month_named.ok() ||
        month_named.year() < year(1970) || month_named.year() > year(2199)) {
      continue;
    }
    const bool has_day = i + 2 < runs.size() && runs[i + 2].size() <= 2;
    const year_month_day date =
        has_day ? month_named / NumberOf(runs[i + 2]) : year_month_day(month_named / last);
    if (date.ok()) return sys_days(date) + days(1);
  }
  return std::nullopt;
}

}  // namespace ebbkv::hudi
