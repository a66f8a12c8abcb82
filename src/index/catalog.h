#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "ebbkv/record_index.h"
#include "index/family.h"
#include "index/rocks.h"
#include "storage/data_dir.h"

namespace ebbkv::index {

// What a replica has in memory, and needs in order to go on.
struct Contents {
  std::unique_ptr<Rocks> rocks;
  bool is_partitioned = false;
  std::map<std::string, std::shared_ptr<Family>> families;  // By partition. A global index has one.
};

// A replica's directory, held by this process alone. docs/format.md describes its files. The file
// CLEAN is there only while RocksDB's files agree with it. Not thread-safe.
class Catalog {
 public:
  static constexpr storage::DataDir::Kind kDirectory = {"index", 1};

  static absl::StatusOr<RecordIndexOptions> ReadOptions(const std::string& path);
  static absl::StatusOr<Catalog> Acquire(const std::string& path);

  std::string StagingPath() const { return storage::DataDir::StagingPath(dir_->path()); }

  // Empty unless it was closed cleanly, with such options, and can be opened.
  std::optional<Contents> Reopen(const RecordIndexOptions& options);
  // Deletes all that it had.
  absl::StatusOr<Contents> Reset(const RecordIndexOptions& options);
  absl::Status WriteOptions(const RecordIndexOptions& options) const;

  // Call it before any change.
  absl::Status MarkInUse();
  absl::Status MarkClean(const Contents& contents);

 private:
  explicit Catalog(std::unique_ptr<storage::DataDir> dir) : dir_(std::move(dir)) {}

  std::unique_ptr<storage::DataDir> dir_;
  bool is_in_use_ = false;
};

}  // namespace ebbkv::index
