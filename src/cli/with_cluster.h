#pragma once

#include <string_view>
#include <type_traits>

#include "absl/status/status_macros.h"
#include "bulk/cluster.h"
#include "cli/session.h"

namespace ebbkv::cli {

// Runs `work` on the cluster that the flags name. `work` gives a Status or a StatusOr.
template <typename Work>
std::invoke_result_t<Work, bulk::Cluster&> WithCluster(const ToolFlags& flags, const Work& work) {
  ABSL_ASSIGN_OR_RETURN(const auto connection, Connect(flags));
  ABSL_ASSIGN_OR_RETURN(const auto cluster, bulk::Cluster::Open(*connection));
  return work(*cluster);
}

// The same for a single call.
template <typename Response = v1::Empty>
absl::StatusOr<Response> AskCluster(const ToolFlags& flags, std::string_view method,
                                    const rpc::Message& request) {
  return WithCluster(
      flags, [&](bulk::Cluster& cluster) { return cluster.Ask<Response>(method, request); });
}

}  // namespace ebbkv::cli
