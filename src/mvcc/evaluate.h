#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "mvcc/command.h"
#include "mvcc/read_gate.h"
#include "storage/entry.h"
#include "storage/store.h"

namespace ebbkv::mvcc {

// The records of a region. For a read they may change between calls; for a write they must not.
struct Source {
  absl::FunctionRef<absl::StatusOr<std::optional<std::string>>(std::string_view stored_key)> find;
  // As Store::Walk(). Only a Scan walks in reverse.
  absl::FunctionRef<absl::Status(KeyRange&, storage::Store::WalkVisitor, Direction)> walk;
  const storage::Store& store;  // For its safe point.
};

struct Evaluation {
  Answer answer;
  std::vector<storage::Effect> effects;  // To be applied in order, atomically.
};

// What `command` means. The gate has to have admitted a read. OutOfRange if the command needs a
// snapshot below the safe point, and InvalidArgument if it is over a limit or makes no sense.
absl::StatusOr<Evaluation> Evaluate(const Command& command, const Source& source, ReadGate& gate);

}  // namespace ebbkv::mvcc
