#pragma once

#include <string>
#include <vector>

#include "absl/functional/any_invocable.h"
#include "absl/status/statusor.h"
#include "kv/command.h"
#include "mvcc/command.h"
#include "txn/links.h"
#include "txn/waits.h"

namespace ebbkv::txn {

struct Reply : mvcc::Answer {
  std::vector<Wait> deadlock;  // With a fault of that kind, whose wait comes first.
  // With a fault of a lock. An Acquire that has waited is not sent again, unless it is to lock
  // despite a conflict: its client may have gone meanwhile, and would leave the lock behind.
  bool lock_was_released = false;
};

struct Terms {
  Millis wait{0};  // For a Read, a Prewrite or an Acquire that meets a lock.
  std::vector<kv::Guard> guards;
};

// Beside the errors of mvcc::Evaluate() and kv::Request, there are kv::Leaderless(), also if the
// keys are no longer in one region, and Unknown: the step may or may not have been made.
using Replied = absl::AnyInvocable<void(absl::StatusOr<Reply>)>;

// Sees a step of a transaction through. It waits for locks, fetches the timestamps that the step
// needs, sends what is left of a step that stops early, and repeats one whose outcome is unknown.
// Thread-safe.
class Courier {
 public:
  // What `links` refers to must outlive it, and it must outlive all steps.
  explicit Courier(Links links) : links_(std::move(links)), waits_(links_.clock) {}

  // Calls `done` on any thread, and perhaps before returning. A snapshot at the end of time is one
  // of the present. InvalidArgument for any other timestamp that the cluster has yet to reach.
  void Send(mvcc::Command step, Terms terms, Replied done);

  // These four wait.
  absl::StatusOr<Reply> Call(mvcc::Command step);
  absl::StatusOr<kv::Result> Call(kv::Request request);  // Gives its first result.
  absl::StatusOr<Stamp> TakeTimestamp();
  // Puts `value` unless the key has changed since a Get gave `seen`, and tells whether it did. The
  // put is synced in every mode.
  absl::StatusOr<bool> Swap(kv::Key key, const kv::Result& seen, std::string value);

  const Links& links() const { return links_; }
  Waits& waits() { return waits_; }

 private:
  const Links links_;
  Waits waits_;
};

}  // namespace ebbkv::txn
