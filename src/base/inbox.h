#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <utility>
#include <vector>

#include "absl/synchronization/mutex.h"
#include "base/cork.h"
#include "base/executor.h"

namespace ebbkv {

// Takes tasks to other threads in batches. All that come together cost one wake-up, and run in
// order under one cork. Those from a thread that holds a cork arrive when that ends.
class Inbox final : public Executor {
 public:
  using Task = absl::AnyInvocable<void()>;

  // `post` has to run a task later, as Executor::Run() does. The inbox must outlive those.
  explicit Inbox(std::function<void(Task)> post, size_t max_batch = SIZE_MAX)
      : post_(std::move(post)), max_batch_(max_batch) {}

  void Run(Task task) override {
    Cork::Defer([this, task = std::move(task)]() mutable { Add(std::move(task)); });
  }

 private:
  void Add(Task task) {
    absl::ReleasableMutexLock lock(mutex_);
    const bool is_first = batches_.empty() || batches_.back().size() == max_batch_;
    (is_first ? batches_.emplace_back() : batches_.back()).push_back(std::move(task));
    lock.Release();
    if (is_first) Cork::Defer([this] { post_([this] { RunOldest(); }); });
  }

  void RunOldest() {
    absl::ReleasableMutexLock lock(mutex_);
    std::vector<Task> batch = std::move(batches_.front());
    batches_.pop_front();
    lock.Release();
    const Cork cork;
    for (Task& task : batch) std::exchange(task, nullptr)();
  }

  const std::function<void(Task)> post_;
  const size_t max_batch_;
  absl::Mutex mutex_;
  std::deque<std::vector<Task>> batches_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace ebbkv
