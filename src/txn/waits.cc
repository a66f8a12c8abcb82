#include "txn/waits.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "mvcc/records.h"

namespace ebbkv::txn {

void Waits::Wake(Wakings wakings) {
  for (Waking& waking : wakings) waking.resume(std::move(waking.deadlock));
}

uint64_t& Waits::LastReleaseOf(std::string_view key) {
  return last_release_.at(std::hash<std::string_view>()(key) % last_release_.size());
}

uint64_t Waits::Mark() const {
  const absl::MutexLock lock(mutex_);
  return releases_;
}

bool Waits::Add(std::string_view key, Stamp holder, uint64_t mark, Waiter& waiter) {
  absl::ReleasableMutexLock lock(mutex_);
  if (stopped_ || count_ == kMaxWaiters) return false;
  const bool is_stale = LastReleaseOf(key) > mark;
  std::vector<Wait> deadlock;
  const auto is_waited_for = [&](const auto& entry) { return entry.second.holder == waiter.start; };
  if (!is_stale && waiter.wants_lock && std::ranges::any_of(queues_, is_waited_for)) {
    const std::vector<Wait> here = ListLocked();
    deadlock =
        WaitGraph(here).CycleFrom({waiter.start, holder, std::string(key)}, mvcc::kEndOfTime);
  }
  if (is_stale || !deadlock.empty()) {
    lock.Release();
    waiter.resume(std::move(deadlock));
    return true;
  }
  Queue& queue = queues_[key];
  queue.holder = holder;
  queue.all_try_at = Elapsed::max();
  queue.waiters.insert(std::ranges::upper_bound(queue.waiters, waiter.start, {}, &Waiter::start),
                       std::move(waiter));
  ++count_;
  return true;
}

void Waits::OnTaken(std::string_view key, Stamp holder) {
  const absl::MutexLock lock(mutex_);
  const auto found = queues_.find(key);
  if (found == queues_.end()) return;
  found->second.holder = holder;
  found->second.all_try_at = Elapsed::max();
}

void Waits::OnReleased(std::string_view key) {
  Wakings wakings;
  absl::ReleasableMutexLock lock(mutex_);
  LastReleaseOf(key) = ++releases_;
  const auto found = queues_.find(key);
  if (found == queues_.end()) return;
  Queue& queue = found->second;
  queue.holder = Stamp();
  queue.all_try_at = std::min(queue.all_try_at, clock_.Elapsed() + kHeadStart);
  bool has_heir = false;
  for (Waiter& waiter : std::exchange(queue.waiters, {})) {
    if (waiter.wants_lock && std::exchange(has_heir, true)) {
      queue.waiters.push_back(std::move(waiter));
    } else {
      wakings.push_back({std::move(waiter.resume)});
    }
  }
  count_ -= wakings.size();
  if (queue.waiters.empty()) queues_.erase(found);
  lock.Release();
  Wake(std::move(wakings));
}

void Waits::TakeDue(Wakings& wakings, const auto& is_due) {
  for (auto& [key, queue] : queues_) {
    for (Waiter& waiter : std::exchange(queue.waiters, {})) {
      std::vector<Wait> deadlock;
      if (is_due(key, queue, waiter, deadlock)) {
        wakings.push_back({std::move(waiter.resume), std::move(deadlock)});
      } else {
        queue.waiters.push_back(std::move(waiter));
      }
    }
  }
  count_ -= wakings.size();
  absl::erase_if(queues_, [](const auto& entry) { return entry.second.waiters.empty(); });
}

void Waits::Tick() {
  Wakings wakings;
  absl::ReleasableMutexLock lock(mutex_);
  const Elapsed now = stopped_ ? Elapsed::max() : clock_.Elapsed();
  TakeDue(wakings, [&](const auto&, const Queue& queue, const Waiter& waiter, auto&) {
    return now >= std::min(waiter.until, queue.all_try_at);
  });
  lock.Release();
  Wake(std::move(wakings));
}

bool Waits::AwaitWaiters() const {
  const auto is_time = [this]()
                           ABSL_SHARED_LOCKS_REQUIRED(mutex_) { return stopped_ || count_ > 0; };
  const absl::MutexLock lock(mutex_, absl::Condition(&is_time));
  return !stopped_;
}

void Waits::Stop() {
  absl::ReleasableMutexLock lock(mutex_);
  stopped_ = true;
  lock.Release();
  Tick();
}

std::vector<Wait> Waits::ListLocked() const {
  std::vector<Wait> waits;
  for (const auto& [key, queue] : queues_) {
    for (const Waiter& waiter : queue.waiters) {
      if (waiter.wants_lock && queue.holder != Stamp() && queue.holder != waiter.start) {
        waits.push_back({waiter.start, queue.holder, key});
      }
    }
  }
  return waits;
}

std::vector<Wait> Waits::List() const {
  const absl::MutexLock lock(mutex_);
  return ListLocked();
}

void Waits::BreakDeadlocks(std::span<const Wait> everywhere) {
  const WaitGraph graph(everywhere);
  Wakings wakings;
  absl::ReleasableMutexLock lock(mutex_);
  TakeDue(wakings, [&](const std::string& key, const Queue& queue, const Waiter& waiter,
                       std::vector<Wait>& deadlock) {
    if (waiter.wants_lock && queue.holder != waiter.start) {
      deadlock = graph.CycleFrom({waiter.start, queue.holder, key}, waiter.start);
    }
    return !deadlock.empty();
  });
  lock.Release();
  Wake(std::move(wakings));
}

}  // namespace ebbkv::txn
