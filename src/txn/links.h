#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "absl/synchronization/notification.h"
#include "ebbkv/clock.h"
#include "kv/gateway.h"
#include "placement/timestamp_oracle.h"

namespace ebbkv::txn {

// What this layer needs of its node, or of a simulation. All of it is thread-safe.
struct Links {
  kv::Gateway& keys;
  const Clock& clock;
  // These two are as in placement::TimestampOracle.
  std::function<void(placement::TimestampOracle::Taken)> take_timestamp;
  std::function<bool(Stamp)> may_have_given;
  // Where the region ends that has a key, both without their class. Empty for no end.
  std::function<absl::StatusOr<std::string>(std::string_view)> end_of_region;
  // Returns once the notification has been given.
  std::function<void(absl::Notification&)> await = &absl::Notification::WaitForNotification;
};

}  // namespace ebbkv::txn
