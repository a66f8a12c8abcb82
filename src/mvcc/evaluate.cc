#include "mvcc/evaluate.h"

#include <utility>

#include "absl/status/status_macros.h"
#include "mvcc/workspace.h"

namespace ebbkv::mvcc {

absl::StatusOr<Evaluation> Evaluate(const Command& command, const Source& source, ReadGate& gate) {
  if (Decides(command)) {
    // An earlier copy may be in a write that has failed, which a crash would bring back.
    const absl::Status failure = source.store.failure();
    if (!failure.ok()) return absl::UnknownError(failure.message());
  }
  Workspace work(source, gate);
  ABSL_RETURN_IF_ERROR(std::visit([&](const auto& any) { return Run(any, work); }, command));
  return std::move(work).Finish();
}

}  // namespace ebbkv::mvcc
