#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "backup/manifest.h"
#include "backup/restore.h"
#include "bulk/cluster.h"
#include "bulk/progress.h"
#include "feed/event_files.h"

// Restores to a point in time, by replaying a feed's files over a backup.
namespace ebbkv::feed {

struct ReplayOptions {
  std::vector<std::string> paths;  // Files, or directories of them.
  std::optional<Time> until;       // Without it, the last watermark.
};

struct ReplayPlan {
  std::vector<EventFile> files;
  Stamp after;
  Stamp through;
  int64_t bytes = 0;
};

// Reads the files, and fails unless they have every change from the backup to that time.
absl::StatusOr<ReplayPlan> PlanReplay(const ReplayOptions& options,
                                      const backup::Manifest& manifest, bulk::Progress& progress);

struct Replayed {
  backup::Restored restored;  // Empty if an earlier run has done that.
  int64_t changes = 0;
  Time until;
};

// As backup::Restore(), and then the changes.
absl::StatusOr<Replayed> RestoreUntil(const backup::RestoreOptions& restore,
                                      const ReplayOptions& options, bulk::Cluster& cluster,
                                      bulk::Progress& progress);

}  // namespace ebbkv::feed
