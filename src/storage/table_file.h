#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "ebbkv/options.h"
#include "storage/entry.h"
#include "storage/record.h"

// Table files held in memory, laid out and summarised like those of a store.
namespace ebbkv::storage {

// Not thread-safe.
class TableBuilder {
 public:
  explicit TableBuilder(Compression compression);
  ~TableBuilder();

  // Keys have to rise.
  absl::Status Add(std::string_view key, const Record& record);
  // Empty if nothing was added.
  absl::StatusOr<std::string> Finish();

  int64_t records() const { return records_; }
  int64_t record_bytes() const { return record_bytes_; }

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
  std::string encoded_;
  int64_t records_ = 0;
  int64_t record_bytes_ = 0;
};

using TableVisitor = absl::FunctionRef<absl::Status(std::string_view key, const Record&)>;

// Visits the records in order, until `visit` fails. An empty file has none. DataLoss for damage.
absl::Status ReadTable(std::string_view file, TableVisitor visit);

// Checks all of a file that a TableBuilder has made. InvalidArgument if it is anything else.
absl::StatusOr<LoadedTable> InspectTable(std::string file);

}  // namespace ebbkv::storage
