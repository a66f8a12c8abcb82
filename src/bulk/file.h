#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/statusor.h"

namespace ebbkv::bulk {

// An open file or directory, whose errors name it.
class File {
 public:
  // `flags` are those of open(2). What it creates is for its owner alone, as it holds users' data.
  static absl::StatusOr<File> Open(const std::string& path, int flags);
  // Another handle on a descriptor that stays open.
  static absl::StatusOr<File> Duplicate(int descriptor, std::string name);
  // It has no name, so it goes with the process, however that ends.
  static absl::StatusOr<File> Temporary(const std::string& directory);
  static absl::StatusOr<std::string> ReadAll(const std::string& path);

  File(File&& other) noexcept
      : descriptor_(std::exchange(other.descriptor_, -1)), name_(std::move(other.name_)) {}
  ~File();

  // Each fills `out` unless the file ends first, and gives the bytes read.
  absl::StatusOr<size_t> Read(std::span<char> out);
  absl::StatusOr<size_t> ReadAt(int64_t offset, std::span<char> out) const;
  absl::Status Write(std::string_view bytes);
  absl::Status Sync();
  // False if another process has it locked.
  bool TryLock();
  // Gives it its name for good, once all of it is on the disk.
  absl::Status Publish(const std::string& path);

 private:
  File(int descriptor, std::string name) : descriptor_(descriptor), name_(std::move(name)) {}

  int descriptor_;
  std::string name_;
};

// The one spelling of a path, whatever the working directory. "-" stays.
std::string FullPath(const std::string& path);

}  // namespace ebbkv::bulk
