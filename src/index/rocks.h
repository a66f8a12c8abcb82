#pragma once

#include <rocksdb/db.h>

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "ebbkv/record_index.h"

namespace ebbkv::index {

// The RocksDB of a replica. It has no WAL. Thread-safe.
class Rocks {
 public:
  // Destroying it lets a family that was dropped give its disk back. It must not outlive the Rocks.
  using Handle = std::unique_ptr<rocksdb::ColumnFamilyHandle>;

  // `handles` has the names of all its families, and gets them.
  static absl::StatusOr<std::unique_ptr<Rocks>> Open(const std::string& path,
                                                     const RecordIndexOptions& options,
                                                     std::map<std::string, Handle>& handles);

  rocksdb::DB& db() const { return *db_; }
  // For a table that is to be ingested.
  const rocksdb::Options& options() const { return options_; }
  absl::StatusOr<Handle> CreateFamily();

 private:
  explicit Rocks(const RecordIndexOptions& options);

  rocksdb::Options options_;
  std::unique_ptr<rocksdb::DB> db_;
};

}  // namespace ebbkv::index
