#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "recovery/plan.h"

namespace ebbkv::recovery {

// Carries out a plan: makes `path`, which has to be new or empty, the directory of a node alone.
// If that is cut short, `path` still counts as empty, or else is refused by a node.
// Gives the names of the keyspaces that had lost theirs. `progress` is told of bytes as they are
// copied.
absl::StatusOr<std::vector<std::string>> Assemble(const Plan& plan, const std::string& path,
                                                  const Options& options,
                                                  absl::FunctionRef<void(int64_t)> progress);

// About how many those will be.
int64_t EstimateBytes(const Plan& plan);

// FailedPrecondition unless Assemble() would take it.
absl::Status CheckTarget(const std::string& path);

}  // namespace ebbkv::recovery
