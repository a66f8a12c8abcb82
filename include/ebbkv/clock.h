#pragma once

#include <atomic>
#include <chrono>

namespace ebbkv {

using Millis = std::chrono::milliseconds;
using Time = std::chrono::sys_time<Millis>;

// Where a store reads the time. Implementations are thread-safe.
class Clock {
 public:
  // The operating system's clocks. Lives as long as the process.
  static const Clock& System();

  virtual ~Clock() = default;

  // Time since the Unix epoch. May step in either direction.
  virtual std::chrono::nanoseconds Wall() const = 0;
  // Time since any fixed moment, suspension included. Never steps.
  virtual std::chrono::nanoseconds Elapsed() const = 0;
};

// A clock that moves only when told to, for testing expiry without sleeping.
class ManualClock final : public Clock {
 public:
  explicit ManualClock(Time start) : wall_(start.time_since_epoch().count()) {}

  // Lets time pass.
  void Advance(Millis by) {
    elapsed_ += by.count();
    wall_ += by.count();
  }
  // Moves the wall clock alone, as an operator or NTP would.
  void Step(Millis by) { wall_ += by.count(); }

  std::chrono::nanoseconds Wall() const override { return Millis(wall_.load()); }
  std::chrono::nanoseconds Elapsed() const override { return Millis(elapsed_.load()); }

 private:
  std::atomic<Millis::rep> wall_;
  std::atomic<Millis::rep> elapsed_ = 0;
};

}  // namespace ebbkv
