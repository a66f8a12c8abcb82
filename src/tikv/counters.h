#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <string_view>

namespace ebbkv::tikv {

enum class Method : uint8_t {
  kGet,
  kBatchGet,
  kGetKeyTtl,
  kPut,
  kBatchPut,
  kCompareAndSwap,
  kDelete,
  kBatchDelete,
  kDeleteRange,
  kScan,
  kBatchScan,
  kChecksum,
  kCoprocessor,
};

// By Method.
inline constexpr auto kMethodNames = std::to_array<std::string_view>(
    {"RawGet", "RawBatchGet", "RawGetKeyTTL", "RawPut", "RawBatchPut", "RawCompareAndSwap",
     "RawDelete", "RawBatchDelete", "RawDeleteRange", "RawScan", "RawBatchScan", "RawChecksum",
     "RawCoprocessor"});

// The requests since the node started, alone or in a batch, by Method.
using Activity = std::array<int64_t, kMethodNames.size()>;

// Thread-safe.
class Counters {
 public:
  void Count(Method method) {
    requests_[static_cast<size_t>(method)].fetch_add(1, std::memory_order_relaxed);
  }

  Activity GetActivity() const {
    Activity activity;
    for (size_t i = 0; i < activity.size(); ++i) activity[i] = requests_[i];
    return activity;
  }

 private:
  std::array<std::atomic<int64_t>, kMethodNames.size()> requests_{};
};

}  // namespace ebbkv::tikv
