#pragma once

#include <csignal>
#include <ctime>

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

}  // namespace ebbkv::cli
