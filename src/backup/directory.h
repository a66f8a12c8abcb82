#pragma once

#include <ebbkv_bulk.pb.h>

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "backup/manifest.h"
#include "bulk/file.h"

// The files of a backup. It is whole once it has a manifest, which is written last.
namespace ebbkv::backup {

// Thread-safe.
class DirectoryWriter {
 public:
  // `path` has to be new, empty, or that of an unfinished backup, which is then cleared.
  static absl::StatusOr<std::unique_ptr<DirectoryWriter>> Create(const std::filesystem::path& path);

  // The page has to have keys.
  absl::StatusOr<Manifest::Table> Add(v1::Page& page);
  void Remove(const Manifest::Table& table) const;
  absl::Status Finish(const Manifest& manifest);

 private:
  DirectoryWriter(std::filesystem::path path, bulk::File draft)
      : path_(std::move(path)), draft_(std::move(draft)) {}

  const std::filesystem::path path_;
  bulk::File draft_;  // Of the manifest. It marks the directory as ours, and its lock as in use.
  std::atomic<int64_t> tables_ = 0;
};

absl::StatusOr<Manifest> ReadManifest(const std::filesystem::path& directory);
// DataLoss unless it is as the manifest says.
absl::StatusOr<std::string> ReadTableFile(const std::filesystem::path& directory,
                                          const Manifest::Table& table);

}  // namespace ebbkv::backup
