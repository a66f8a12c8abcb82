#pragma once

#include <ebbkv_peer.pb.h>

#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "coordinator/calls.h"
#include "coordinator/settings.h"

// Both sides of a node's first call to a cluster. These wait.
namespace ebbkv::coordinator {

// Asks the node that the settings name. While there is no answer it calls `pause`, and tries again
// if that is true.
absl::StatusOr<pb::Membership> AskToJoin(const Settings& settings, const pb::JoinRequest& request,
                                         absl::FunctionRef<bool()> pause);

// A member that could not be reached would count against every majority.
absl::Status CheckReachable(const pb::Node& joiner, const tls::Files& tls);

// The ids of those that have not been removed.
std::vector<NodeId> MembersIn(const pb::Roster& roster);

}  // namespace ebbkv::coordinator
