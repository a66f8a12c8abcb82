#pragma once

#include <cstdint>

#include "absl/functional/any_invocable.h"
#include "absl/status/status.h"
#include "absl/synchronization/mutex.h"
#include "base/thread_pool.h"

namespace ebbkv::bulk {

// Runs tasks on threads of its own until one fails. The failure that it reports is that of the
// earliest task, as if they had run one by one. One thread adds and waits.
class TaskGroup {
 public:
  // The weights of the unfinished tasks stay within `max_weight`, unless there is only one.
  TaskGroup(const char* name, int threads, int64_t max_weight)
      : max_weight_(max_weight), threads_(name, threads) {}

  // Waits for room. Once a task has failed, it does as Wait().
  absl::Status Add(int64_t weight, absl::AnyInvocable<absl::Status()> task);
  absl::Status Wait();

 private:
  bool HasFailedBefore(int64_t number);

  const int64_t max_weight_;
  absl::Mutex mutex_;
  int64_t weight_ ABSL_GUARDED_BY(mutex_) = 0;
  int64_t unfinished_ ABSL_GUARDED_BY(mutex_) = 0;
  int64_t added_ ABSL_GUARDED_BY(mutex_) = 0;
  int64_t failed_task_ ABSL_GUARDED_BY(mutex_) = INT64_MAX;
  absl::Status failure_ ABSL_GUARDED_BY(mutex_);
  ThreadPool threads_;
};

}  // namespace ebbkv::bulk
