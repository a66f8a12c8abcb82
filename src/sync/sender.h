#pragma once

#include <string>

#include "absl/status/status.h"
#include "bulk/cluster.h"
#include "bulk/task_group.h"
#include "kv/change.h"
#include "sync/lease.h"

namespace ebbkv::sync {

// Writes changes under a lease, in several calls at once. So those between two flushes have to be
// of different keys, and do best in the order of these. After a failure it is of no more use. Not
// thread-safe.
class Sender {
 public:
  // Both must outlive it.
  Sender(bulk::Cluster& cluster, Lease& lease) : cluster_(cluster), lease_(lease) {}

  absl::Status Add(const kv::Change& change);
  // Returns once the cluster has them all.
  absl::Status Flush();

 private:
  static constexpr int kCallsAtOnce = 4;

  absl::Status SendCall();

  bulk::Cluster& cluster_;
  Lease& lease_;
  std::string first_key_;
  std::string changes_;
  bulk::TaskGroup calls_{"sync-send", kCallsAtOnce, kCallsAtOnce};
};

}  // namespace ebbkv::sync
