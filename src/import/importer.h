#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "absl/status/statusor.h"
#include "bulk/cluster.h"
#include "bulk/progress.h"
#include "import/binlog_position.h"
#include "import/options.h"
#include "import/survey.h"

namespace ebbkv::import {

struct Outcome {
  Survey survey;
  int64_t resumed_keys = 0;  // Those that an earlier run had loaded.
  size_t tables = 0;
  std::map<std::string, BinlogPosition> positions;  // By the dump's path.
};

// Reads and checks all of the input, and only then changes the cluster. A dry run never does, and
// for it `cluster` may be null.
absl::StatusOr<Outcome> Import(const Options& options, bulk::Cluster* cluster,
                               bulk::Progress& progress);

}  // namespace ebbkv::import
