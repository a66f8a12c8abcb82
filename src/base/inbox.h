#pragma once

#include <chrono>
#include <cstddef>
#include <deque>
#include <functional>
#include <utility>
#include <vector>

#include "absl/synchronization/mutex.h"
#include "base/cork.h"
#include "base/executor.h"

namespace ebbkv {

// Takes tasks to other threads in batches. All that come together cost one wake-up, and run under
// one cork. Those from a thread that holds a cork arrive when that ends. They start in order if one
// thread runs them.
class Inbox final : public Executor {
 public:
  using Task = absl::AnyInvocable<void()>;

  // `post` has to run a task later, as Executor::Run() does. The inbox must outlive those. A batch
  // that outlasts `patience`, as when it waits for the disk, lets go of its wake-ups, and offers
  // half of its rest to another thread.
  explicit Inbox(std::function<void(Task)> post,
                 std::chrono::microseconds patience = std::chrono::microseconds(200))
      : post_(std::move(post)), patience_(patience) {}

  void Run(Task task) override {
    Cork::Defer([this, task = std::move(task)]() mutable { Add(std::move(task)); });
  }

 private:
  using Batch = std::vector<Task>;

  void Add(Task task);
  void Post();
  void RunOldest();
  void HandOn(Batch& batch, size_t from);

  const std::function<void(Task)> post_;
  const std::chrono::microseconds patience_;
  absl::Mutex mutex_;
  std::deque<Batch> batches_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace ebbkv
