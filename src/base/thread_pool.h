#pragma once

#include <deque>
#include <thread>
#include <vector>

#include "absl/functional/any_invocable.h"
#include "absl/synchronization/mutex.h"
#include "base/executor.h"

namespace ebbkv {

// Starts tasks in the order given. Callers bound the queue, by each having one task in it at most.
// The destructor runs all that is queued, and all that those tasks queue in turn.
class ThreadPool final : public Executor {
 public:
  ThreadPool(const char* name, int threads);
  ~ThreadPool() override;

  void Run(absl::AnyInvocable<void()> task) override;

 private:
  void Work();

  absl::Mutex mutex_;
  absl::CondVar changed_;
  std::deque<absl::AnyInvocable<void()>> tasks_ ABSL_GUARDED_BY(mutex_);
  bool stopping_ ABSL_GUARDED_BY(mutex_) = false;
  std::vector<std::jthread> threads_;
};

}  // namespace ebbkv
