#include "admin/log_tail.h"

#include <algorithm>

namespace ebbkv::admin {

void LogTail::Add(Time time, LogLevel level, std::string_view message) {
  const absl::MutexLock lock(mutex_);
  if (lines_.size() == kMaxLines) lines_.pop_front();
  lines_.push_back({time, level, std::string(message.substr(0, kMaxLineBytes))});
}

std::vector<LogTail::Line> LogTail::Last(size_t count) const {
  const absl::MutexLock lock(mutex_);
  return {lines_.end() - static_cast<ptrdiff_t>(std::min(count, lines_.size())), lines_.end()};
}

}  // namespace ebbkv::admin
