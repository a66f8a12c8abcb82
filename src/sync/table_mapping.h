#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "rows/rules.h"

// What the rules make of one table's definition. Nothing here asks the source.
namespace ebbkv::sync {

// The mapping of a table that has this definition. It fails if that has no key.
absl::StatusOr<rows::Mapping> MapTable(rows::Rules& rules, const rows::TableName& name,
                                       const std::string& definition);
// Why the copy of the table may come to differ from it.
std::vector<std::string> RisksOf(const rows::Mapping& mapping);

}  // namespace ebbkv::sync
