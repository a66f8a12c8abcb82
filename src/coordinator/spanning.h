#pragma once

#include <span>

#include "absl/functional/any_invocable.h"
#include "cluster/atlas.h"
#include "kv/gateway.h"

namespace ebbkv::coordinator {

// Whether a region with those ranges should be given the request as it is.
bool FitsOneCall(const kv::Request& request, std::span<const KeyRange> ranges);

// Answers a request that does not fit: by cutting it into parts for `gateway` if it is divisible,
// and otherwise with a refusal. All three have to stay until `done` is called.
void AnswerAcrossRegions(kv::Gateway& gateway, const cluster::Atlas& atlas, kv::Request& request,
                         absl::AnyInvocable<void()> done);

}  // namespace ebbkv::coordinator
