#pragma once

#include <string>
#include <utility>
#include <vector>

#include "absl/container/btree_map.h"
#include "absl/synchronization/mutex.h"
#include "coordinator/calls.h"
#include "ebbkv/options.h"

namespace ebbkv::coordinator {

// Refusals between nodes, which come again each second for as long as their cause lasts.
// Thread-safe.
class Grievances {
 public:
  explicit Grievances(LogSink log) : log_(std::move(log)) {}

  // Logs it, unless it is current already.
  void Note(const std::string& message) {
    const absl::MutexLock lock(mutex_);
    ForgetOld();
    if (!until_.contains(message)) {
      if (until_.size() == kMaxCurrent) return;
      log_(LogLevel::kWarning, message);
    }
    until_[message] = Steady::now() + kHolds;
  }

  std::vector<std::string> Current() {
    const absl::MutexLock lock(mutex_);
    ForgetOld();
    std::vector<std::string> messages;
    for (const auto& [message, until] : until_) messages.push_back(message);
    return messages;
  }

 private:
  static constexpr std::chrono::seconds kHolds{3};
  static constexpr size_t kMaxCurrent = 16;

  void ForgetOld() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    absl::erase_if(until_, [](const auto& entry) { return entry.second < Steady::now(); });
  }

  const LogSink log_;
  absl::Mutex mutex_;
  absl::btree_map<std::string, Steady::time_point> until_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace ebbkv::coordinator
