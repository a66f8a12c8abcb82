#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "backup/restore.h"
#include "cli/tools.h"
#include "import/options.h"

// The subcommands that move many keys at once, with their flags already parsed.
namespace ebbkv::cli {

struct ImportFlags : ToolFlags {
  import::Options import;
};
absl::Status RunImport(const ImportFlags& flags);

struct ExportFlags : RangeFlags {
  std::string path = "-";
  std::optional<import::FileFormat> format;
};
absl::Status RunExport(const ExportFlags& flags);

struct BackupFlags : ToolFlags {
  std::string directory;
};
absl::Status RunBackup(const BackupFlags& flags);

struct RestoreFlags : ToolFlags {
  backup::RestoreOptions restore;
  std::vector<std::string> changes;
  std::optional<std::string> until;
  absl::TimeZone time_zone;
  bool dry_run = false;
};
absl::Status RunRestore(const RestoreFlags& flags);

absl::Status ListJobs(const ToolFlags& flags);
absl::Status ListSchemas(const ToolFlags& flags);

}  // namespace ebbkv::cli
