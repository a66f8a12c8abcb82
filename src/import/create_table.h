#pragma once

#include "absl/status/statusor.h"
#include "import/sql_lexer.h"
#include "rows/table.h"

namespace ebbkv::import {

// Reads what follows the name in CREATE TABLE: the columns, the keys and the character sets.
absl::StatusOr<rows::Table> ReadTableDefinition(Lexer lexer);

}  // namespace ebbkv::import
