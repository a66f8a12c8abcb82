#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

#include "ebbkv/clock.h"

// What Hudi's keys and partition paths imply.
namespace ebbkv::hudi {

// By Java's hash of a string. `key` is in UTF-8, and `shards` is not 0.
size_t ShardOf(std::string_view key, size_t shards);

// The end of the day, in UTC, that a path such as dt=2031-12-31, 2031/12/31/07, 20311231 or
// year=2031/month=12/day=31 names. Of a path with only a month, the end of that.
std::optional<Time> EndOfDateIn(std::string_view partition);

}  // namespace ebbkv::hudi
