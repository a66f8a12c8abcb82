#pragma once

#include <ebbkv_peer.pb.h>

#include <chrono>
#include <string_view>

#include "absl/functional/any_invocable.h"
#include "absl/status/status.h"
#include "cluster/region.h"
#include "ebbkv/clock.h"
#include "storage/record.h"

// What the parts of this layer share about calls between nodes.
namespace ebbkv::coordinator {

namespace pb = cluster::pb;
using cluster::NodeId;
using cluster::RegionId;
using Steady = std::chrono::steady_clock;

// How long a request looks for a leader. An election takes about a second.
inline constexpr std::chrono::seconds kPatience{5};
inline constexpr Millis kRetryPause{10};

// A stored key that finds placement's region.
inline constexpr std::string_view kPlacementKey(&storage::kMetadataClass, 1);

// Called once, on any thread.
using Respond = absl::AnyInvocable<void(pb::Reply)>;

inline absl::Status StatusOf(const pb::Reply& reply) {
  return {static_cast<absl::StatusCode>(reply.code()), reply.message()};
}

inline pb::Reply ReplyOf(const absl::Status& status) {
  pb::Reply reply;
  reply.set_code(status.raw_code());
  reply.set_message(status.message());
  return reply;
}

// For a refusal that reaches the tools, to which Unavailable means that a call may have been lost.
inline pb::Reply ReplyForTools(const absl::Status& status) {
  return ReplyOf(absl::IsUnavailable(status) ? absl::AbortedError(status.message()) : status);
}

// Nothing was done. Another node may serve the call, or this one later.
inline pb::Reply Elsewhere() {
  pb::Reply reply = ReplyOf(absl::UnavailableError("no leader could be reached; try again"));
  reply.set_elsewhere(true);
  return reply;
}

inline absl::Status Stopping() {
  return absl::CancelledError("the node is stopping, so nothing was done; try another");
}

}  // namespace ebbkv::coordinator
