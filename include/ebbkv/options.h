#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

#include "ebbkv/clock.h"

namespace ebbkv {

inline constexpr int64_t kKiB = 1024;
inline constexpr int64_t kMiB = 1024 * kKiB;
inline constexpr int64_t kGiB = 1024 * kMiB;

inline constexpr int64_t kMaxKeyBytes = 8 * kKiB;
inline constexpr int64_t kMaxValueBytes = 8 * kMiB;
// The most that one atomic request may write, and the most that it may return.
inline constexpr int64_t kMaxTransferBytes = 256 * kMiB;

enum class SyncMode : uint8_t {
  kAlways,       // A write is on disk before it is acknowledged.
  kEverySecond,  // It has reached the operating system; a power loss can cost the last second.
};

enum class Compression : uint8_t { kNone, kLz4, kZstd };

enum class LogLevel : uint8_t { kDebug, kInfo, kWarning, kError };
// Called from any thread.
using LogSink = std::function<void(LogLevel, std::string_view message)>;

// Bytes dead for longer than `after` are at most `slack` of the live bytes, plus 8 MiB.
struct ReclaimOptions {
  Millis after = std::chrono::seconds(30);
  // With 0, no expired value outlives its deadline by more than `after`.
  double slack = 0.2;
  // The most that reclaim rewrites, averaged over its jobs.
  int64_t bytes_per_second = 256 * kMiB;
  // When false, only ordinary compaction drops dead data, and the bound above does not hold.
  bool enabled = true;
};

struct Options {
  // One budget for caches and write buffers.
  int64_t memory_bytes = kGiB;
  SyncMode sync = SyncMode::kAlways;
  Compression compression = Compression::kLz4;
  ReclaimOptions reclaim;
  // Opens even if the wall clock is over 180 days past the store's last use.
  bool accept_clock = false;
  // Opens even if the WAL is damaged, losing the writes from the damage on.
  bool accept_wal_damage = false;
  // Must outlive the store.
  const Clock* clock = &Clock::System();
  LogSink log = [](LogLevel, std::string_view) {};
};

}  // namespace ebbkv
