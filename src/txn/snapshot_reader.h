#pragma once

#include <cstdint>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "base/key_range.h"
#include "mvcc/command.h"
#include "txn/service.h"

namespace ebbkv::txn {

// Reads ranges of keys at one timestamp, as a client would. It finishes the transactions whose
// owners have gone, and ends none that lives. Its methods wait. Not thread-safe.
class SnapshotReader {
 public:
  // Returns whether it wants more.
  using Visitor = absl::FunctionRef<bool(const mvcc::Row&)>;

  // `service` must outlive it.
  SnapshotReader(Service& service, Stamp at) : service_(service), snapshot_{at} {}

  // Visits some keys from the start of `range`, which is in one class, and narrows it to the rest.
  // kv::Locked() if a transaction that may yet commit by the timestamp is in the way.
  absl::Status Step(KeyRange& range, Visitor visit);

 private:
  // So few of the largest values fit in a reply.
  static constexpr int64_t kFewKeys = 8;

  absl::Status Settle(const mvcc::Row& locked, const KeyRange& in_region);

  Service& service_;
  mvcc::Snapshot snapshot_;
  int64_t limit_ = kFewKeys;
};

}  // namespace ebbkv::txn
