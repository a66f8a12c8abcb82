#include "bulk/write_window.h"

#include <algorithm>
#include <thread>

namespace ebbkv::bulk {
namespace {

constexpr Millis kWidestWindow = std::chrono::minutes(1);
// For the difference between the nodes' times.
constexpr Millis kWindowMargin{200};

}  // namespace

void WriteWindow::Tell(Time now) {
  const absl::MutexLock lock(mutex_);
  told_ = now;
  told_at_ = std::chrono::steady_clock::now();
}

Time WriteWindow::Now() const {
  const absl::MutexLock lock(mutex_);
  return told_ + std::chrono::floor<Millis>(std::chrono::steady_clock::now() - told_at_);
}

absl::Status WriteWindow::Attempt(absl::FunctionRef<absl::Status(Time)> write, Time latest) {
  Time expires = Now();
  {
    const absl::MutexLock lock(mutex_);
    expires = std::min(expires + width_, latest);
  }
  absl::Status status = write(expires);
  if (absl::IsFailedPrecondition(status)) return status;
  const bool was_too_slow = !status.ok() && Now() >= expires;
  {
    const absl::MutexLock lock(mutex_);
    if (status.ok()) width_ = std::max(least_, width_ * 7 / 8);
    if (was_too_slow) width_ = std::min(2 * width_, kWidestWindow);
  }
  // Until then it may still be applied, over whatever is sent next.
  if (!status.ok()) std::this_thread::sleep_for(expires + kWindowMargin - Now());
  return status;
}

}  // namespace ebbkv::bulk
