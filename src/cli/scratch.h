#pragma once

#include <cstdlib>
#include <filesystem>
#include <string>

#include "absl/status/statusor.h"

namespace ebbkv::cli {

// Gives the path of a new directory, which the caller is to delete.
inline absl::StatusOr<std::string> MakeScratchDirectory(const std::string& purpose) {
  std::error_code error;
  std::string path = std::filesystem::temp_directory_path(error) / ("ebbkv-" + purpose + "-XXXXXX");
  if (!error && mkdtemp(path.data()) != nullptr) return path;
  return absl::FailedPreconditionError(
      "cannot make a scratch directory; point TMPDIR at one that this user can write to");
}

}  // namespace ebbkv::cli
