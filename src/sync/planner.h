#pragma once

#include "absl/status/status.h"
#include "sync/context.h"

namespace ebbkv::sync {

// Brings the records into line with the options, and settles which prefixes are shared. It moves
// keys out of the way, but copies none and needs no source. No source may be running.
absl::Status Plan(const Context& context);

}  // namespace ebbkv::sync
