#pragma once

#include <errorpb.pb.h>

#include <optional>
#include <string_view>

#include "absl/status/status.h"
#include "kvrpcpb.pb.h"
#include "placement/region_map.h"

// The store has three ways to fail: a region error, which clients act on; the text in a response's
// `error`; and the gRPC status. Inside, all three are an absl::Status.
namespace ebbkv::tikv {

void Describe(const placement::Route& route, metapb::Region& region);
void Describe(const placement::Route::Peer& ours, metapb::Peer& peer);

// For the gRPC status, as clients take it for a node that is not there yet.
inline absl::Status Starting() { return absl::UnavailableError("the node is starting; try again"); }

// These are region errors.
absl::Status RegionNotFound(uint64_t region_id);
absl::Status NotLeader(const placement::Route& route);
// Of the region errors that say only "try again", this is the one that all clients heed.
absl::Status NoLeader(std::string_view reason);
absl::Status StoreNotMatch(uint64_t named, uint64_t actual);
absl::Status MismatchPeerId(uint64_t peer_id, const placement::Route& route);
absl::Status EpochNotMatch(const placement::Route& route);
absl::Status KeyNotInRegion(std::string_view key, const placement::Route& route);
absl::Status EntryTooLarge(int64_t bytes, const placement::Route& route);
absl::Status ServerIsBusy(std::string_view reason = "too many requests are under way");

std::optional<errorpb::Error> RegionErrorIn(const absl::Status& status);

// A commit may or may not have been made. Clients know that only from a call that breaks off.
absl::Status Undetermined(std::string_view message);
bool IsUndetermined(const absl::Status& status);

// The responses of transactions have one of these, or a list.
kvrpcpb::KeyError& NewKeyError(auto& response) {
  if constexpr (requires { response.add_errors(); }) {
    return *response.add_errors();
  } else {
    return *response.mutable_error();
  }
}

// Replaces `response` with one that tells of `failure`. False if it has no field for that.
template <typename Response>
bool Report(const absl::Status& failure, Response& response) {
  response.Clear();
  if (const auto error = RegionErrorIn(failure)) {
    *response.mutable_region_error() = *error;
    return true;
  }
  if constexpr (requires { response.set_error(""); }) {
    response.set_error(failure.message());
    return true;
  } else if constexpr (requires { response.error(); } || requires { response.errors(); }) {
    NewKeyError(response).set_abort(failure.message());
    // Rust and Python look only among the pairs, and would find no rows.
    if constexpr (requires { response.pairs(); }) {
      *response.add_pairs()->mutable_error() = response.error();
    }
    return true;
  }
  return false;
}

// For a failure that has no field, in a batch, where it has no gRPC status either. TiKV sends a
// pair with an error in it, which Go takes for data. Go hands this one to the program, unretried.
void ReportAsFinal(const absl::Status& failure, errorpb::Error& error);

}  // namespace ebbkv::tikv
