#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "base/time.h"

namespace ebbkv::cluster {

struct Stored {
  std::string value;
  Deadline deadline;

  auto operator<=>(const Stored&) const = default;
};

// What a client asked of one key, and what it was told. Each operation also reads.
struct Operation {
  static constexpr int64_t kNever = std::numeric_limits<int64_t>::max();
  enum class Kind : uint8_t { kGet, kPut, kSwap, kPersist, kDelete };

  Kind kind;
  Stored written;             // For kPut and kSwap.
  std::string expected;       // For kSwap.
  int64_t sent = 0;           // These count events.
  int64_t answered = kNever;  // If never, it may or may not have happened, and saw nothing.
  Time now;                   // When it ran, by its node.
  std::optional<std::string> seen;
  Deadline seen_deadline;  // For kGet.
};

// Whether the operations can be put in one order that agrees with when they were sent and answered,
// and in which a key shows until its deadline, and never again once it has been seen gone.
bool IsLinearizable(std::vector<Operation> history);

std::string Describe(const std::vector<Operation>& history);

}  // namespace ebbkv::cluster
