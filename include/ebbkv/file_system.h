#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace ebbkv {

// Through which a RecordIndex reads its table. Implementations are thread-safe, and give NotFound
// for a path that does not exist.
class FileSystem {
 public:
  struct Entry {
    std::string name;
    int64_t bytes = 0;
  };

  // For local and mounted paths. Lives as long as the process.
  static const FileSystem& Local();

  virtual ~FileSystem() = default;

  // Its files, in any order.
  virtual absl::StatusOr<std::vector<Entry>> List(const std::string& directory) const = 0;
  // Fewer bytes only if the file ends first.
  virtual absl::StatusOr<std::string> Read(const std::string& path, int64_t offset,
                                           int64_t bytes) const = 0;
};

}  // namespace ebbkv
