#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/btree_map.h"
#include "absl/functional/any_invocable.h"
#include "absl/synchronization/mutex.h"
#include "ebbkv/clock.h"
#include "txn/wait_graph.h"

namespace ebbkv::txn {

// The requests on this node that wait for a transaction's lock, in a queue for each key. It only
// says when to try again, so a release that it never hears of costs time and nothing else.
// Thread-safe.
class Waits {
 public:
  using Elapsed = std::chrono::nanoseconds;  // As Clock::Elapsed().
  // Called once, on any thread. It should try again, unless it is shown its deadlock.
  using Resume = absl::AnyInvocable<void(std::vector<Wait> deadlock)>;

  struct Waiter {
    Stamp start;
    bool wants_lock;  // Otherwise its wait is brief, and counts in no deadlock.
    Elapsed until;
    Resume resume;
  };

  static constexpr size_t kMaxWaiters = 2048;
  // The oldest waiter has this long to take a lock that is let go, before the others try.
  static constexpr Millis kHeadStart{20};

  // `clock` must outlive them.
  explicit Waits(const Clock& clock) : clock_(clock) {}

  // Take a mark before sending a request, for Add() to tell whether its answer is out of date.
  uint64_t Mark() const;
  // False, with `waiter` left as it is, if too many wait already.
  bool Add(std::string_view key, Stamp holder, uint64_t mark, Waiter& waiter);
  void OnTaken(std::string_view key, Stamp holder);
  void OnReleased(std::string_view key);

  // Resumes those whose time has come. Call it every few milliseconds while any waits.
  void Tick();
  // Waits until some request does, or Stop() has been called. False in that case.
  bool AwaitWaiters() const;
  // Resumes all, and takes no more.
  void Stop();

  // Of those that want a lock.
  std::vector<Wait> List() const;
  // Given the waits of all nodes, shows each deadlock to its youngest transaction if that is here.
  void BreakDeadlocks(std::span<const Wait> everywhere);

 private:
  struct Queue {
    Stamp holder;  // Unset while the lock is thought to be free.
    Elapsed all_try_at = Elapsed::max();
    std::vector<Waiter> waiters;
  };
  struct Waking {
    Resume resume;
    std::vector<Wait> deadlock;
  };
  using Wakings = std::vector<Waking>;

  static void Wake(Wakings wakings);
  uint64_t& LastReleaseOf(std::string_view key) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  std::vector<Wait> ListLocked() const ABSL_SHARED_LOCKS_REQUIRED(mutex_);
  // Moves the waiters that `is_due` to `wakings`, and drops the queues that are left empty.
  void TakeDue(Wakings& wakings, const auto& is_due) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const Clock& clock_;
  mutable absl::Mutex mutex_;
  absl::btree_map<std::string, Queue> queues_ ABSL_GUARDED_BY(mutex_);
  size_t count_ ABSL_GUARDED_BY(mutex_) = 0;
  bool stopped_ ABSL_GUARDED_BY(mutex_) = false;
  uint64_t releases_ ABSL_GUARDED_BY(mutex_) = 0;
  std::array<uint64_t, 1024> last_release_ ABSL_GUARDED_BY(mutex_){};  // By a hash of the key.
};

}  // namespace ebbkv::txn
