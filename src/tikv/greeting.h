#pragma once

#include <concepts>
#include <cstdint>

#include "absl/strings/str_cat.h"
#include "pdpb.pb.h"
#include "rpc/router.h"
#include "tikv/errors.h"

namespace ebbkv::tikv {

// Puts our cluster's id in the response, and refuses a request that names another.
template <typename Request, typename Response>
absl::Status Greet(uint64_t cluster_id, rpc::Call<Request, Response>& call) {
  if (cluster_id == 0) return Starting();
  call.response.mutable_header()->set_cluster_id(cluster_id);
  // GetMembers is how a client learns the id.
  if constexpr (requires { call.request.header(); } &&
                !std::same_as<Request, pdpb::GetMembersRequest>) {
    const uint64_t named = call.request.header().cluster_id();
    if (named != 0 && named != cluster_id) {
      return absl::FailedPreconditionError(
          absl::StrCat("mismatch cluster id, need ", cluster_id, " but got ", named,
                       "; check the address, or restart the client if the data was replaced"));
    }
  }
  return absl::OkStatus();
}

}  // namespace ebbkv::tikv
