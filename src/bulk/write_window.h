#pragma once

#include <chrono>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/synchronization/mutex.h"
#include "base/time.h"

namespace ebbkv::bulk {

// Keeps a write that was given up on from undoing a later one. Each is told a time from which the
// cluster refuses it, and after a failure that time is waited out. Thread-safe.
class WriteWindow {
 public:
  // `now` is the cluster's. The window grows from `least` while the cluster is too slow for it.
  WriteWindow(Time now, Millis least) : least_(least), width_(least), told_(now) {}

  // Takes the time from a reply of the cluster.
  void Tell(Time now);
  // Never ahead of the cluster's.
  Time Now() const;

  // Calls `write` once, with a time that is not after `latest`.
  absl::Status Attempt(absl::FunctionRef<absl::Status(Time expires)> write,
                       Time latest = Time::max());

 private:
  const Millis least_;
  mutable absl::Mutex mutex_;
  Millis width_ ABSL_GUARDED_BY(mutex_);
  Time told_ ABSL_GUARDED_BY(mutex_);
  std::chrono::steady_clock::time_point told_at_ ABSL_GUARDED_BY(mutex_) =
      std::chrono::steady_clock::now();
};

}  // namespace ebbkv::bulk
