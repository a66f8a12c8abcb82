#pragma once

#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <ctime>
#include <thread>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/synchronization/notification.h"
#include "ebbkv/clock.h"

namespace ebbkv::cli {

// Turns SIGINT and SIGTERM into something to wait for. Create it before any thread is started.
class StopSignals {
 public:
  StopSignals() {
    sigemptyset(&signals_);
    sigaddset(&signals_, SIGINT);
    sigaddset(&signals_, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &signals_, nullptr);
  }

  void Wait() const {
    int signal = 0;
    sigwait(&signals_, &signal);
  }

  // True if one came in time.
  bool WaitFor(Millis timeout) const {
    const timespec span{timeout.count() / 1000, timeout.count() % 1000 * 1'000'000};
    return sigtimedwait(&signals_, nullptr, &span) > 0;
  }

 private:
  sigset_t signals_{};
};

// Runs `work`, which is told of SIGINT and SIGTERM. If it does not end soon after one, as its peers
// do not answer, the process ends without it.
inline absl::Status RunUntilSignal(
    absl::FunctionRef<absl::Status(const absl::Notification&)> work) {
  const StopSignals signals;
  absl::Notification stop;
  absl::Notification ended;
  const std::jthread waiter([&] {
    signals.Wait();
    stop.Notify();
    if (!ended.WaitForNotificationWithTimeout(absl::Seconds(5))) std::quick_exit(0);
  });
  absl::Status status = work(stop);
  ended.Notify();
  kill(getpid(), SIGTERM);
  return status;
}

}  // namespace ebbkv::cli
