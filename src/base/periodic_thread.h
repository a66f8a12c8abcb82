#pragma once

#include <functional>
#include <thread>

#include "absl/synchronization/notification.h"
#include "ebbkv/clock.h"

namespace ebbkv {

// Names the calling thread for top and debuggers. At most 15 characters.
void NameThisThread(const char* name);

// Runs a task on a thread of its own, resting `period` of real time before each run.
// The destructor waits for a run that is under way.
class PeriodicThread {
 public:
  PeriodicThread(const char* name, Millis period, std::function<void()> task);
  ~PeriodicThread();

 private:
  absl::Notification stop_;
  std::jthread thread_;
};

}  // namespace ebbkv
