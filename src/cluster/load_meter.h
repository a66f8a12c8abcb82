#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "absl/synchronization/mutex.h"
#include "kv/command.h"

namespace ebbkv::cluster {

// Counts a region's requests, and keeps the keys of a few recent ones. Thread-safe.
class LoadMeter {
 public:
  void Count(std::span<const kv::Request> requests) {
    const uint64_t before = requests_.fetch_add(requests.size(), std::memory_order_relaxed);
    const uint64_t sample = (before + requests.size()) / kInterval;
    if (sample == before / kInterval) return;
    const std::string_view key =
        kv::Keyspace::PlaceOf(kv::FirstKey(requests[sample % requests.size()]));
    const absl::MutexLock lock(mutex_);
    samples_.resize(kSamples);
    samples_[sample % kSamples] = key.substr(0, kSampleBytes);
  }

  uint64_t requests() const { return requests_; }

  // In order, and without their class.
  std::vector<std::string> Samples() const {
    absl::ReleasableMutexLock lock(mutex_);
    std::vector<std::string> keys = samples_;
    lock.Release();
    std::erase(keys, "");
    std::ranges::sort(keys);
    return keys;
  }

 private:
  static constexpr uint64_t kInterval = 61;  // A prime, so as not to keep step with clients.
  static constexpr size_t kSamples = 128;
  static constexpr size_t kSampleBytes = 256;

  std::atomic<uint64_t> requests_ = 0;
  mutable absl::Mutex mutex_;
  std::vector<std::string> samples_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace ebbkv::cluster
