#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "ebbkv/file_system.h"

namespace ebbkv::hudi {

// Part of a file, whose errors name it.
struct Extent {
  // `at` counts from its own start. It fails unless the extent and the file have all the bytes.
  absl::StatusOr<std::string> Read(int64_t at, int64_t count) const;
  Extent Part(int64_t at, int64_t count) const { return {files, path, offset + at, count}; }

  // DataLoss.
  absl::Status Damaged(std::string_view how) const;
  // Unimplemented.
  absl::Status Unknown(std::string_view what) const;

  const FileSystem* files = nullptr;
  std::string path;
  int64_t offset = 0;
  int64_t bytes = 0;
};

}  // namespace ebbkv::hudi
