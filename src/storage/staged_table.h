#pragma once

#include <cstdint>
#include <string>

#include "absl/status/status.h"
#include "base/key_range.h"
#include "base/time.h"
#include "storage/entry.h"
#include "storage/store.h"

namespace ebbkv::storage {

// Adds the table of an entry to a store, in two steps, of which only the first is slow. Nothing
// else may write to the table's range from the first until the second. Not thread-safe.
class StagedTable {
 public:
  // `store` must outlive it.
  explicit StagedTable(Store& store);
  StagedTable(const StagedTable&) = delete;
  ~StagedTable();

  // Writes it to a file beside the store.
  absl::Status Write(const LoadedTable& table);
  // Its records replace those of the same keys, atomically and durably, as if written at `now`.
  absl::Status Ingest(Time now);

 private:
  absl::Status WriteWithMarks(const LoadedTable& table);

  Store& store_;
  const std::string path_;
  int64_t record_bytes_ = 0;
};

}  // namespace ebbkv::storage
