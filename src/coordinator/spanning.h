#pragma once

#include "absl/functional/any_invocable.h"
#include "cluster/atlas.h"
#include "kv/gateway.h"

namespace ebbkv::coordinator {

// Answers a divisible request whose keys are in several regions, by cutting it into parts for
// `gateway`. A guard goes with the part that has its key. All three have to stay until `done` is
// called.
void AnswerInParts(kv::Gateway& gateway, const cluster::Atlas& atlas, kv::Request& request,
                   absl::AnyInvocable<void()> done);

}  // namespace ebbkv::coordinator
