#pragma once

#include <asio/post.hpp>
#include <utility>
#include <vector>

#include "absl/functional/any_invocable.h"
#include "absl/synchronization/mutex.h"
#include "base/cork.h"
#include "redis/wire.h"

namespace ebbkv::redis {

// Takes tasks from any thread to a network thread, which it wakes once for all that come together.
class Inbox {
 public:
  explicit Inbox(Executor executor) : executor_(std::move(executor)) {}

  // The task has to keep the executor's context running. The inbox must outlive that.
  void Put(absl::AnyInvocable<void()> task) {
    absl::ReleasableMutexLock lock(mutex_);
    tasks_.push_back(std::move(task));
    if (tasks_.size() > 1) return;
    lock.Release();
    Cork::Defer([this] { asio::post(executor_, [this] { RunAll(); }); });
  }

 private:
  void RunAll() {
    absl::ReleasableMutexLock lock(mutex_);
    auto tasks = std::exchange(tasks_, {});
    lock.Release();
    for (auto& task : tasks) task();
  }

  const Executor executor_;
  absl::Mutex mutex_;
  std::vector<absl::AnyInvocable<void()>> tasks_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace ebbkv::redis
