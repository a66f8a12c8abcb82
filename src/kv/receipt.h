#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

#include "base/coding.h"
#include "base/key_range.h"
#include "kv/key.h"

namespace ebbkv::kv {

// Says that a run of an import or a restore has ingested all its keys in `range`. It keeps a
// table that is sent twice from undoing later writes, and tells a resumed run what to skip.
struct Receipt {
  // A run that is not resumed for this long starts over.
  static constexpr std::chrono::days kLifetime{7};

  // For the table that begins with this stored key.
  static Key KeyFor(std::string_view first) { return {Keyspace::Receipts(), first.substr(1)}; }

  // One that is damaged has an empty range.
  static Receipt Decode(std::string_view key, std::string_view value) {
    ByteReader reader(value);
    const auto run = reader.Read<uint64_t>();
    const std::string end(reader.rest());
    if (!reader.ok() || end.empty()) return {};
    return {run, {end.substr(0, 1).append(key.substr(1)), end}};
  }

  std::string Encode() const {
    std::string value;
    AppendBigEndian(value, run);
    return value + range.end;
  }

  uint64_t run = 0;
  KeyRange range;
};

}  // namespace ebbkv::kv
