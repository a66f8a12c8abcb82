#include "base/periodic_thread.h"

#include <pthread.h>

#include <utility>

namespace ebbkv {

void NameThisThread(const char* name) { pthread_setname_np(pthread_self(), name); }

PeriodicThread::PeriodicThread(const char* name, Millis period, std::function<void()> task)
    : thread_([this, name, period, task = std::move(task)] {
        NameThisThread(name);
        while (!stop_.WaitForNotificationWithTimeout(absl::FromChrono(period))) task();
      }) {}

PeriodicThread::~PeriodicThread() { stop_.Notify(); }

}  // namespace ebbkv
