#pragma once

#include <map>
#include <string>

#include "absl/status/statusor.h"
#include "bulk/cluster.h"

// What a cluster keeps about the source of its keys. docs/format.md lists the names.
namespace ebbkv::bulk {

using Notes = std::map<std::string, std::string>;  // JSON, by name.

absl::Status PutNotes(Cluster& cluster, const Notes& notes);
absl::StatusOr<Notes> ReadNotes(Cluster& cluster);

}  // namespace ebbkv::bulk
