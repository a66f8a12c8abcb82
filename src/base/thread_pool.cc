#include "base/thread_pool.h"

#include <utility>

#include "base/periodic_thread.h"

namespace ebbkv {

ThreadPool::ThreadPool(const char* name, int threads) {
  for (int i = 0; i < threads; ++i) {
    threads_.emplace_back([this, name] {
      NameThisThread(name);
      Work();
    });
  }
}

ThreadPool::~ThreadPool() {
  const absl::MutexLock lock(mutex_);
  stopping_ = true;
  changed_.SignalAll();
}

void ThreadPool::Run(absl::AnyInvocable<void()> task) {
  const absl::MutexLock lock(mutex_);
  tasks_.push_back(std::move(task));
  changed_.Signal();
}

void ThreadPool::Work() {
  while (true) {
    absl::AnyInvocable<void()> task;
    {
      const absl::MutexLock lock(mutex_);
      while (tasks_.empty() && !stopping_) changed_.Wait(&mutex_);
      if (tasks_.empty()) return;
      task = std::move(tasks_.front());
      tasks_.pop_front();
    }
    task();
  }
}

}  // namespace ebbkv
