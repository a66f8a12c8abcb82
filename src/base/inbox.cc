#include "base/inbox.h"

#include <iterator>

namespace ebbkv {

void Inbox::Add(Task task) {
  absl::ReleasableMutexLock lock(mutex_);
  const bool is_first = batches_.empty();
  (is_first ? batches_.emplace_back() : batches_.back()).push_back(std::move(task));
  lock.Release();
  if (is_first) Post();
}

void Inbox::Post() {
  Cork::Defer([this] { post_([this] { RunOldest(); }); });
}

void Inbox::RunOldest() {
  absl::ReleasableMutexLock lock(mutex_);
  Batch batch = std::move(batches_.front());
  batches_.pop_front();
  lock.Release();

  const Cork cork;
  auto due = std::chrono::steady_clock::now() + patience_;
  for (size_t next = 0; next < batch.size();) {
    std::exchange(batch[next++], nullptr)();
    if (next == batch.size() || std::chrono::steady_clock::now() < due) continue;
    if (const size_t half = (batch.size() - next) / 2; half > 0) HandOn(batch, batch.size() - half);
    Cork::Release();
    due = std::chrono::steady_clock::now() + patience_;
  }
}

void Inbox::HandOn(Batch& batch, size_t from) {
  Batch rest(std::move_iterator(batch.begin() + static_cast<ptrdiff_t>(from)),
             std::move_iterator(batch.end()));
  batch.resize(from);
  absl::ReleasableMutexLock lock(mutex_);
  batches_.push_front(std::move(rest));
  lock.Release();
  Post();
}

}  // namespace ebbkv
