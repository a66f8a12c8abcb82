#include "redis/counters.h"

#include "redis/command_table.h"

namespace ebbkv::redis {

Counters::Counters() : commands_(AllCommands().size()) {}

void Counters::AddTo(Activity& activity) const {
  activity.by_command.resize(commands_.size());
  for (size_t i = 0; i < commands_.size(); ++i) {
    const int64_t calls = commands_[i];
    activity.by_command[i].first = AllCommands()[i].name;
    activity.by_command[i].second += calls;
    activity.commands += calls;
  }
  activity.latency += latency_.Read();
}

}  // namespace ebbkv::redis
