#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "bulk/progress.h"
#include "import/options.h"

namespace ebbkv::import {

struct Input {
  std::string name() const { return path == "-" ? "standard input" : path; }

  std::string path;
  std::optional<int64_t> bytes;      // Empty for a pipe.
  std::optional<FileFormat> format;  // As its name suggests.
  // For a file of mydumper's: its path up to the first dot of its name, which stands for a
  // database.
  std::string database_stem;
};

struct Inputs {
  bool are_files() const;
  // 0 if that is not known.
  int64_t total_bytes() const;

  std::vector<Input> files;               // In the order in which they are read.
  std::vector<std::string> dump_records;  // The paths of mydumper's `metadata` files.
};

// Paths are taken in the order given, and a directory's files by name, except that a dump's schemas
// come before its rows. It warns of the files that it leaves out.
absl::StatusOr<Inputs> FindInputs(const std::vector<std::string>& paths, bulk::Progress& progress);

}  // namespace ebbkv::import
