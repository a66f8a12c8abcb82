#pragma once

#include "absl/functional/any_invocable.h"
#include "coordinator/workshop.h"

namespace ebbkv::coordinator {

// Reads keys of several regions as of one moment, with no lock and no write: it marks them, reads
// them, and checks that none has changed. If one has, `done` is told false, and the request's
// commands and guards are as they were. Both have to stay until then.
void TryAtomicRead(Workshop& workshop, kv::Request& request,
                   absl::AnyInvocable<void(bool answered)> done);

}  // namespace ebbkv::coordinator
