#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "backup/manifest.h"
#include "bulk/cluster.h"
#include "bulk/progress.h"

namespace ebbkv::backup {

// Copies all keyspaces into `directory` while clients go on: the keys of transactions at one
// timestamp, and the raw keys of each region at one moment.
absl::StatusOr<Manifest> Backup(const std::string& directory, bulk::Cluster& cluster,
                                bulk::Progress& progress);

}  // namespace ebbkv::backup
