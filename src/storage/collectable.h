#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "base/coding.h"
#include "base/time.h"

// What storage knows of the records of transactions. They have no deadline, so no floor passes
// them. Instead a record can name the safe point from which no reader needs it.
namespace ebbkv::storage {

// Each is the class for API V1. That for V2 is one higher.
inline constexpr char kTxnLockClass = 8;
inline constexpr char kNewestClass = 10;
inline constexpr char kHistoryClass = 12;

inline constexpr Stamp kEndOfTime(~uint64_t{0});

inline bool IsTxnLock(std::string_view key) {
  return !key.empty() && key.front() >= kTxnLockClass && key.front() < kNewestClass;
}

inline bool IsCollectable(std::string_view key) {
  return !key.empty() && key.front() >= kNewestClass && key.front() <= kHistoryClass + 1;
}

// Empty if the record is needed whatever the safe point.
inline std::optional<Stamp> CollectableFrom(std::string_view key, std::string_view value) {
  if (!IsCollectable(key)) return std::nullopt;
  ByteReader reader(value);
  const Stamp from(reader.Read<uint64_t>());
  return reader.ok() && from != kEndOfTime ? std::optional(from) : std::nullopt;
}

// The same, rounded up to a millisecond.
inline Deadline CollectableAt(std::string_view key, std::string_view value) {
  return CollectableFrom(key, value).transform([](Stamp from) {
    return from.time() + Millis(from.counter() != 0 ? 1 : 0);
  });
}

}  // namespace ebbkv::storage
