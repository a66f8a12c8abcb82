#pragma once

#include <chrono>

#include "ebbkv/clock.h"

namespace ebbkv::txn {

// How long old versions are kept, and so how long a transaction may run without a hold.
inline constexpr Millis kDefaultHistory = std::chrono::minutes(10);
inline constexpr Millis kLeastHistory = std::chrono::seconds(1);

}  // namespace ebbkv::txn
