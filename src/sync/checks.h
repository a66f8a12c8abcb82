#pragma once

#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "rows/rules.h"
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

// The mapping of a table that has this definition. It fails if that has no key.
absl::StatusOr<rows::Mapping> MapTable(rows::Rules& rules, const rows::TableName& name,
                                       const std::string& definition);
// Why the copy of the table may come to differ from it.
std::vector<std::string> RisksOf(const rows::Mapping& mapping);

}  // namespace ebbkv::sync
