#include "redis/counters.h"

#include <algorithm>

#include "redis/command_table.h"

namespace ebbkv::redis {

Counters::Counters() : commands_(AllCommands().size()) {}

void Counters::CountBatch(std::chrono::nanoseconds latency) {
  const auto& bounds = Activity::kLatencyBounds;
  const double seconds = std::chrono::duration<double>(latency).count();
  Add(latency_counts_[std::ranges::lower_bound(bounds, seconds) - bounds.begin()], 1);
  Add(latency_nanoseconds_, latency.count());
}

void Counters::AddTo(Activity& activity) const {
  activity.by_command.resize(commands_.size());
  for (size_t i = 0; i < commands_.size(); ++i) {
    const int64_t calls = commands_[i];
    activity.by_command[i].first = AllCommands()[i].name;
    activity.by_command[i].second += calls;
    activity.commands += calls;
  }
  for (size_t i = 0; i < latency_counts_.size(); ++i) {
    activity.latency_counts[i] += latency_counts_[i];
  }
  activity.latency_seconds += static_cast<double>(latency_nanoseconds_) / 1e9;
}

}  // namespace ebbkv::redis
