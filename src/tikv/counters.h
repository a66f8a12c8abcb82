#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <numeric>
#include <string_view>

#include "base/latency.h"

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
  // The rest are for transactions.
  kTxnGet,
  kTxnScan,
  kTxnPrewrite,
  kTxnCommit,
  kTxnCleanup,
  kTxnBatchGet,
  kTxnBatchRollback,
  kTxnScanLock,
  kTxnResolveLock,
  kTxnDeleteRange,
  kTxnPessimisticLock,
  kTxnPessimisticRollback,
  kTxnCheckTxnStatus,
  kTxnHeartBeat,
  kTxnCheckSecondaryLocks,
  kTxnFlush,
};

// By Method.
inline constexpr auto kMethodNames = std::to_array<std::string_view>({"RawGet",
                                                                      "RawBatchGet",
                                                                      "RawGetKeyTTL",
                                                                      "RawPut",
                                                                      "RawBatchPut",
                                                                      "RawCompareAndSwap",
                                                                      "RawDelete",
                                                                      "RawBatchDelete",
                                                                      "RawDeleteRange",
                                                                      "RawScan",
                                                                      "RawBatchScan",
                                                                      "RawChecksum",
                                                                      "RawCoprocessor",
                                                                      "KvGet",
                                                                      "KvScan",
                                                                      "KvPrewrite",
                                                                      "KvCommit",
                                                                      "KvCleanup",
                                                                      "KvBatchGet",
                                                                      "KvBatchRollback",
                                                                      "KvScanLock",
                                                                      "KvResolveLock",
                                                                      "KvDeleteRange",
                                                                      "KvPessimisticLock",
                                                                      "KVPessimisticRollback",
                                                                      "KvCheckTxnStatus",
                                                                      "KvTxnHeartBeat",
                                                                      "KvCheckSecondaryLocks",
                                                                      "KvFlush"});

constexpr bool IsTransactional(Method method) { return method >= Method::kTxnGet; }

// Since the node started.
struct Activity {
  std::array<int64_t, kMethodNames.size()> requests{};  // Alone or in a batch, by Method.
  Latencies latency;                                    // Of those that are answered together.

  int64_t total() const { return std::reduce(requests.begin(), requests.end()); }
};

// Thread-safe.
class Counters {
 public:
  void Count(Method method) {
    requests_[static_cast<size_t>(method)].fetch_add(1, std::memory_order_relaxed);
  }

  void CountBatch(std::chrono::nanoseconds latency) { latency_.Count(latency); }

  Activity GetActivity() const {
    Activity activity{.latency = latency_.Read()};
    for (size_t i = 0; i < requests_.size(); ++i) activity.requests[i] = requests_[i];
    return activity;
  }

 private:
  std::array<std::atomic<int64_t>, kMethodNames.size()> requests_{};
  LatencyMeter latency_;
};

}  // namespace ebbkv::tikv
