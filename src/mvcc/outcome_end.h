#pragma once

#include <chrono>

#include "base/time.h"

namespace ebbkv::mvcc {

// The safe point from which an outcome with this stamp is collected. It outlasts the retries of a
// client that has lost the reply to its commit, however closely the safe point follows.
inline Stamp OutcomeEnd(Stamp stamp) { return stamp.Next(stamp.time() + std::chrono::minutes(2)); }

}  // namespace ebbkv::mvcc
