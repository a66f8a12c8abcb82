#pragma once

#include <set>
#include <string>

#include "absl/status/status.h"
#include "sync/options.h"
#include "sync/server.h"

// Whether a source can be copied and followed. A failure says how to mend each fault, and nothing
// here changes the source or the cluster.
namespace ebbkv::sync {

// Of the server alone.
absl::Status CheckSettings(const Server& server, FollowBy follow_by);

// That, the user's privileges, the tables that the rules include, and the rules. The sources with
// the names in `begun` have a checkpoint: they may be down, and may have dropped the tables of a
// rule.
absl::Status CheckSources(const Options& options, const std::set<std::string>& begun,
                          const Say& say);

}  // namespace ebbkv::sync
