#pragma once

#include <atomic>
#include <cstdint>

namespace ebbkv::tikv {

// Bounds the memory of all the requests that are being served. Thread-safe.
class Budget {
 public:
  // Holds a share of the budget until it is destroyed. Not thread-safe.
  class Lease {
   public:
    explicit Lease(Budget& budget) : budget_(budget) {}
    Lease(const Lease&) = delete;
    ~Lease() { budget_.left_ += bytes_; }

    // False, with nothing taken, if the budget does not have that much.
    bool Grow(int64_t bytes) {
      if (budget_.left_.fetch_sub(bytes) < bytes) {
        budget_.left_ += bytes;
        return false;
      }
      bytes_ += bytes;
      return true;
    }

    int64_t bytes() const { return bytes_; }

   private:
    Budget& budget_;
    int64_t bytes_ = 0;
  };

  explicit Budget(int64_t bytes) : left_(bytes) {}

 private:
  std::atomic<int64_t> left_;
};

}  // namespace ebbkv::tikv
