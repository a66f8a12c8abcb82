#pragma once

#include "absl/status/status.h"
#include "kv/chronicle.h"
#include "kv/command.h"
#include "kv/draft.h"
#include "kv/watch_list.h"
#include "mvcc/read_gate.h"

namespace ebbkv::kv {

// What a region keeps in memory, beside its store.
struct Memory {
  WatchList& watches;
  mvcc::ReadGate& gate;
  Chronicle& chronicle;
};

// What `command` means: fills in its result, and adds its effects to `draft`. It may move from
// `command`. An error is a failure to read, and can leave some of the effects behind.
absl::Status Evaluate(Command& command, Draft& draft, const Memory& memory, Result& result);

// Stores the decision, after the commands that followed `decide` have been evaluated with its
// loans.
void Conclude(Decide& decide, Draft& draft, Result& result);

}  // namespace ebbkv::kv
