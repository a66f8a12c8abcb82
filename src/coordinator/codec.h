#pragma once

#include <ebbkv_peer.pb.h>

#include <cstdint>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "kv/command.h"

// Requests and their answers, as they travel between nodes. Encoding changes nothing, and decoding
// moves from the message.
namespace ebbkv::coordinator {

namespace pb = cluster::pb;

// The count that a watch's guard points to stays on the node that keeps it, so a token travels in
// its place. Neither is called for a guard that has no count.
using GuardToToken = absl::FunctionRef<uint64_t(const kv::Guard&)>;
using TokenToGuard = absl::FunctionRef<void(uint64_t token, kv::Guard&)>;

void EncodeRequest(kv::Request& request, GuardToToken token_of, pb::Fields& out);
// Unimplemented if it has a command that this version lacks.
absl::Status DecodeRequest(pb::Fields& in, TokenToGuard restore, kv::Request& request);

void EncodeAnswer(kv::Request& request, GuardToToken token_of, pb::Fields& out);
void DecodeAnswer(pb::Fields& in, TokenToGuard restore, kv::Request& request);

}  // namespace ebbkv::coordinator
