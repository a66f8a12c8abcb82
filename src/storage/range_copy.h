#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "base/key_range.h"
#include "storage/store.h"

// Copies ranges of keys from one store to another, as table files, in bounded memory.
namespace ebbkv::storage {

struct TableChunk {
  uint32_t table = 0;  // They count from 0, and each comes whole before the next.
  std::string bytes;   // Empty once all has been given.
};

// The records of some ranges as they are when it is made, less those that `floor` lets go. It
// keeps their tables on disk while it lives. Not thread-safe.
class RangeExport {
 public:
  // It builds one table at a time, in the file `scratch`. `store` must outlive it.
  RangeExport(const Store& store, std::vector<KeyRange> ranges, Time floor, std::string scratch);
  ~RangeExport();

  // At most 1 MiB. It may take as long as building a table of 32 MiB.
  absl::StatusOr<TableChunk> Next();

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

// Gathers the chunks of an export in a new directory. Not thread-safe.
class RangeImport {
 public:
  // `store` must outlive it.
  RangeImport(const Store& store, std::string directory);
  // Deletes the directory, unless Keep() has been called.
  ~RangeImport();

  // Takes chunks in order. After the last, empty one, the tables are checked and synced.
  absl::Status Add(const TableChunk& chunk);
  void Keep() { kept_ = true; }

 private:
  struct File;

  absl::Status CloseTable();

  const Store& store_;
  const std::string directory_;
  std::unique_ptr<File> file_;
  uint32_t tables_ = 0;
  bool kept_ = false;
};

// Adds all the tables of a finished import to the store, atomically and durably. It leaves the
// directory as it is, so that it can be done again after a crash. Thread-safe.
absl::Status Ingest(Store& store, const std::string& directory);

}  // namespace ebbkv::storage
