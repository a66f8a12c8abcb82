#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "redis/call.h"
#include "redis/command_table.h"

namespace ebbkv::redis {

// One connection's MULTI queue and watched keys. Not thread-safe.
class Transaction {
 public:
  bool is_open() const { return open_; }

  // The handlers of the commands with these names.
  Handled Multi();
  Handled Exec(const Call& call);
  Handled Discard();
  // The keys are watched once the formatter has run, so no later command may be handled before.
  Handled Watch(const Call& call);

  // Keeps a command for EXEC.
  Handled Queue(const CommandSpec& spec, Args& args);
  // Makes EXEC fail, since a command could not be queued.
  void Spoil();
  // Makes EXEC do nothing, since a WATCH has failed and the client may not have looked.
  void LoseWatch() { watch_lost_ = true; }
  void Clear() { *this = Transaction(); }

 private:
  struct Queued {
    const CommandSpec* spec;
    Args args;
  };

  bool open_ = false;
  bool spoiled_ = false;
  bool watch_lost_ = false;
  std::vector<Queued> queued_;
  int64_t queued_bytes_ = 0;
  int64_t queued_arguments_ = 0;
  absl::flat_hash_map<std::string, kv::Guard> guards_;
  int64_t watched_bytes_ = 0;
};

}  // namespace ebbkv::redis
