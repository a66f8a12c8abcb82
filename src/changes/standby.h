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
  // Both must outlive it.
  Standby(kv::Node& node, txn::Courier& courier) : node_(node), courier_(courier) {}

  // `check_empty` is called unless the cluster follows that source already.
  absl::Status Follow(const v1::StandbySource& source,
                      absl::FunctionRef<absl::Status()> check_empty);
  absl::Status Apply(const v1::Application& application);
  absl::Status Advance(Time time);
  absl::Status Promote();

 private:
  absl::Status Hold(Time time, size_t regions_at_once);
  absl::Status CheckNotPromoted() const;

  kv::Node& node_;
  txn::Courier& courier_;
};

}  // namespace ebbkv::changes
