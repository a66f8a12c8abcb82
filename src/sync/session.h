#pragma once

#include "absl/status/status.h"
#include "sync/context.h"

namespace ebbkv::sync {

// Copies and follows one source until it is halted, through any outage of the source or the
// cluster. AlreadyExists asks for a new Plan(). After any failure, the checkpoint is before its
// cause.
absl::Status RunSource(const SourceContext& context);

// Whether the same may work if it is tried again.
bool MayPass(const absl::Status& status);

}  // namespace ebbkv::sync
