#pragma once

#include <utility>
#include <vector>

#include "absl/functional/any_invocable.h"

namespace ebbkv {

// Holds back this thread's wake-ups of others until it has finished a round of work. A thread that
// is woken for the first request tends to take the core, and then serves that one alone.
//
// A thread that holds a cork must not wait for another. Only its outermost cork counts.
class Cork {
 public:
  Cork() { ++depth_; }
  ~Cork() {
    if (depth_ == 1) Release();
    --depth_;
  }
  Cork(const Cork&) = delete;
  Cork& operator=(const Cork&) = delete;

  // Calls `wake` when this thread's cork ends, or at once if it has none.
  static void Defer(absl::AnyInvocable<void()> wake) {
    if (depth_ == 0) {
      wake();
    } else {
      held_.push_back(std::move(wake));
    }
  }

  // Wakes now those that are held, for a thread that is about to do something slow. What they defer
  // in turn comes after them all.
  static void Release() {
    while (!held_.empty()) {
      for (auto& wake : std::exchange(held_, {})) wake();
    }
  }

  static bool HoldsAny() { return !held_.empty(); }

 private:
  static inline thread_local int depth_ = 0;
  static inline thread_local std::vector<absl::AnyInvocable<void()>> held_;
};

}  // namespace ebbkv
