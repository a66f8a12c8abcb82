#pragma once

#include "absl/functional/any_invocable.h"

namespace ebbkv {

// Somewhere to run tasks. Thread-safe.
class Executor {
 public:
  virtual ~Executor() = default;

  // Runs `task` later, and never before returning on this thread.
  virtual void Run(absl::AnyInvocable<void()> task) = 0;
};

}  // namespace ebbkv
