#pragma once

#include <span>

#include "absl/status/statusor.h"
#include "kv/chronicle.h"
#include "txn/courier.h"

namespace ebbkv::changes {

// Works off some of the alarms that these regions have due by `now`: has their keys reaped,
// wherever those are, and only then deletes them. It waits. True if it has got anywhere.
//
// It decides nothing itself, so it may stall or die at any point, and two may run at once.
absl::StatusOr<bool> WorkOffAlarms(txn::Courier& courier, std::span<const kv::LedRegion> led,
                                   Time now);

}  // namespace ebbkv::changes
