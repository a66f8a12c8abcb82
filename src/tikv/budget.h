#pragma once

#include <atomic>
#include <cstdint>
#include <utility>

#include "ebbkv/options.h"

namespace ebbkv::tikv {

// Bounds the bytes of all requests that are being served, and of their replies until those have
// been sent. Thread-safe.
class Budget {
 public:
  // Holds a share of the budget until it is released or destroyed. Not thread-safe.
  class Lease {
   public:
    explicit Lease(Budget& budget) : budget_(budget) {}
    Lease(const Lease&) = delete;
    ~Lease() { Release(); }

    // False, with nothing taken, if the budget does not have that much.
    bool Grow(int64_t bytes) {
      const int64_t spared = bytes_ + bytes > kSmallLeaseBytes ? budget_.kept_for_small_ : 0;
      if (budget_.left_.fetch_sub(bytes) < bytes + spared) {
        budget_.left_ += bytes;
        return false;
      }
      bytes_ += bytes;
      return true;
    }

    // For memory that cannot be refused. It may overdraw the budget.
    void Force(int64_t bytes) {
      budget_.left_ -= bytes;
      bytes_ += bytes;
    }

    void TakeOver(Lease& other) { bytes_ += std::exchange(other.bytes_, 0); }
    // One that is empty may outlive the budget.
    void Release() {
      if (bytes_ != 0) budget_.left_ += std::exchange(bytes_, 0);
    }

   private:
    Budget& budget_;
    int64_t bytes_ = 0;
  };

  explicit Budget(int64_t bytes) : left_(bytes), kept_for_small_(bytes / 4) {}

 private:
  static constexpr int64_t kSmallLeaseBytes = kMiB;

  std::atomic<int64_t> left_;
  // So that a client which leaves large replies unread does not shut everyone out.
  const int64_t kept_for_small_;
};

}  // namespace ebbkv::tikv
