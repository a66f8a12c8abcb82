#pragma once

#include <algorithm>
#include <compare>
#include <cstdint>
#include <optional>

#include "ebbkv/clock.h"

namespace ebbkv {

// The moment at which a key expires, if it ever does.
using Deadline = std::optional<Time>;

constexpr Time FromUnixMillis(int64_t millis) { return Time(Millis(millis)); }
constexpr int64_t ToUnixMillis(Time time) { return time.time_since_epoch().count(); }

constexpr bool HasPassed(Deadline deadline, Time now) { return deadline && *deadline <= now; }

// The place of an entry in a log: Unix milliseconds << 18 | counter.
class Stamp {
 public:
  static constexpr int kCounterBits = 18;

  constexpr Stamp() = default;
  constexpr explicit Stamp(uint64_t bits) : bits_(bits) {}

  static constexpr Stamp LastAt(Time time) {
    return Stamp(Stamp().Next(time + Millis(1)).bits_ - 1);
  }

  // The first stamp that is above this one and not before `now`.
  constexpr Stamp Next(Time now) const {
    return Stamp(std::max(bits_ + 1, static_cast<uint64_t>(ToUnixMillis(now)) << kCounterBits));
  }

  constexpr Time time() const {
    return FromUnixMillis(static_cast<int64_t>(bits_ >> kCounterBits));
  }
  constexpr int64_t counter() const { return static_cast<int64_t>(bits_ % (1U << kCounterBits)); }
  constexpr uint64_t bits() const { return bits_; }

  constexpr auto operator<=>(const Stamp&) const = default;

 private:
  uint64_t bits_ = 0;
};

}  // namespace ebbkv
