#pragma once

#include <ebbkv_feed.pb.h>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "kv/node.h"
#include "txn/courier.h"

namespace ebbkv::changes {

// A cluster's part as the target of a feed or a replay. proto/ebbkv_feed.proto describes its
// methods, which wait. Thread-safe.
class Standby {
 public:
  // A writer's calls expire after this, unless the cluster has been too slow for that.
  static constexpr Millis kLease = std::chrono::seconds(2);

  // Both must outlive it.
  Standby(kv::Node& node, txn::Courier& courier) : node_(node), courier_(courier) {}

  // `check_empty` gives FailedPrecondition if the cluster has live keys. Unless it is that feed's
  // standby already, it is then refused.
  absl::Status Follow(const v1::Writer& writer, absl::FunctionRef<absl::Status()> check_empty);
  absl::Status Apply(const v1::Application& application);
  absl::Status Advance(const v1::Writer& writer);
  absl::Status Promote();

 private:
  absl::Status Hold(Time time, size_t regions_at_once);
  absl::Status Claim(const v1::Writer& writer, absl::FunctionRef<absl::Status()> check_empty);
  absl::Status CheckNotPromoted() const;
  // Gives the time from which it may write.
  absl::StatusOr<Time> CheckWriter(const v1::Writer& writer);

  kv::Node& node_;
  txn::Courier& courier_;
};

}  // namespace ebbkv::changes
