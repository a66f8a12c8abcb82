#pragma once

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "kv/command.h"
#include "storage/store.h"

// The commands that walk over many keys.
namespace ebbkv::kv {

// One step over live keys, as Draft::Walk(), in the command's direction. An error from it ends the
// command.
using Walker = absl::FunctionRef<absl::Status(KeyRange&, storage::Store::WalkVisitor)>;

bool IsRangeRead(const Command& command);

// `command` must be a range read.
absl::Status ReadRange(const Command& command, Walker walk, Result& result);

}  // namespace ebbkv::kv
