#pragma once

#include <memory>

#include "import/catalog.h"
#include "import/piece.h"

namespace ebbkv::import {

// A file of mysqldump, mariadb-dump or mydumper. It refuses a statement that would change rows in a
// way that it cannot follow.
std::unique_ptr<Format> MakeSqlFormat(Reading& reading, Catalog& catalog, const Input& input);

}  // namespace ebbkv::import
