#pragma once

#include <array>
#include <cstdint>

#include "base/time.h"

namespace ebbkv::storage {

// The rate and the TTLs of the puts of the last few minutes. Not thread-safe.
class Inflow {
 public:
  // It remembers one to two of these.
  static constexpr Millis kWindow = std::chrono::minutes(2);

  // Call it before the puts that are made at `now`, and before reading.
  void AdvanceTo(Time now);
  void Add(int64_t bytes, Deadline deadline);

  // What such puts would have piled up after `span`, if each were of a new key and left `grace`
  // after its deadline.
  int64_t PileAfter(Millis span, Millis grace) const;

 private:
  struct Cohort {
    double bytes = 0;
    double byte_millis = 0;
  };
  // By the number of bits in the TTL.
  using Window = std::array<Cohort, 64>;

  Window previous_{};
  Window current_{};
  Time previous_began_;
  Time current_began_;
  Time now_;
};

}  // namespace ebbkv::storage
