#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "bulk/cluster.h"
#include "bulk/progress.h"
#include "import/options.h"

namespace ebbkv::import {

struct ExportOptions {
  std::string path = "-";  // For standard output.
  std::string keyspace;
  std::optional<FileFormat> format;  // By default as the path ends, or else JSON Lines.
  std::string from;
  std::optional<std::string> to;
};

// Writes the raw keys of a range in order, each as it was at some moment of the call, and gives
// their number. A file appears only once it is whole.
absl::StatusOr<int64_t> Export(const ExportOptions& options, bulk::Cluster& cluster,
                               bulk::Progress& progress);

}  // namespace ebbkv::import
