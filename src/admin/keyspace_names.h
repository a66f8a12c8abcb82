#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "kv/key.h"
#include "placement/keyspaces.h"
#include "storage/keyspace_tally.h"

// What the HTTP interface calls keyspaces. Those of API V1 have names that no other can have.
namespace ebbkv::admin {

// Redis' database 0.
inline constexpr std::string_view kDefaultKeyspace = "v1.default";

// Those that hold clients' keys.
std::vector<std::string> KeyspaceNames(const placement::Keyspaces& keyspaces);
absl::StatusOr<kv::Keyspace> FindKeyspace(const placement::Keyspaces& keyspaces,
                                          std::string_view name);
// In parentheses if it is none of those: (metadata), (dropped) or (other).
std::string NameOf(const placement::Keyspaces& keyspaces, storage::KeyspaceTag tag);

}  // namespace ebbkv::admin
