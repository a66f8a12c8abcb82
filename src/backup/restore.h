#pragma once

#include <cstdint>
#include <string>

#include "absl/status/statusor.h"
#include "backup/manifest.h"
#include "bulk/cluster.h"
#include "bulk/loader.h"
#include "bulk/progress.h"

namespace ebbkv::backup {

struct RestoreOptions {
  std::string directory;
  bulk::LoadOptions load;
  bool accept_clock = false;  // Even if the cluster's time is far before the backup's.
};

struct Restored {
  int64_t keys = 0;
  int64_t expired = 0;       // Since the backup. They are left out.
  int64_t orphaned = 0;      // Their keyspace was dropped before the backup ended. So are they.
  int64_t resumed_keys = 0;  // Of `keys`, those that an earlier run had loaded.
};

// Reads all of a backup, and fails if any of it is damaged.
absl::StatusOr<Manifest> CheckBackup(const std::string& directory, bulk::Progress& progress);

// Whether no keyspace has a key.
absl::StatusOr<bool> IsEmpty(bulk::Cluster& cluster);

// It changes nothing unless the backup is whole and the cluster has no keys but its own, from a run
// that it resumes.
absl::StatusOr<Restored> Restore(const RestoreOptions& options, bulk::Cluster& cluster,
                                 bulk::Progress& progress);

}  // namespace ebbkv::backup
