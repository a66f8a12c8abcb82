#pragma once

#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "absl/synchronization/mutex.h"
#include "ebbkv/options.h"

namespace ebbkv::admin {

// The last lines that the node has logged. Thread-safe.
class LogTail {
 public:
  static constexpr size_t kMaxLines = 500;
  static constexpr size_t kMaxLineBytes = 2048;

  struct Line {
    Time time;
    LogLevel level;
    std::string message;
  };

  void Add(Time time, LogLevel level, std::string_view message);
  // Oldest first.
  std::vector<Line> Last(size_t count) const;

 private:
  mutable absl::Mutex mutex_;
  std::deque<Line> lines_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace ebbkv::admin
