#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "bulk/cluster.h"
#include "storage/record.h"

namespace ebbkv::bulk {

// Borrows its bytes.
struct Row {
  int64_t bytes() const { return static_cast<int64_t>(key.size() + record.value.size()); }

  std::string_view key;  // As it is stored.
  storage::Record record;
  uint64_t hash = 0;  // Its storage::HashOf(), from when it was first read.
};

using Rows = std::span<const Row>;

// Copies of rows, in a fixed amount of memory.
class Batch {
 public:
  static int64_t CostOf(const Row& row) { return row.bytes() + static_cast<int64_t>(sizeof row); }

  explicit Batch(int64_t capacity)
      : capacity_(capacity), bytes_(std::make_unique_for_overwrite<char[]>(capacity)) {}

  bool HasRoomFor(const Row& row) const { return cost_ + CostOf(row) <= capacity_; }
  void Add(const Row& row);

  Rows rows() const { return rows_; }
  int64_t capacity() const { return capacity_; }

 private:
  std::string_view Copy(std::string_view bytes);

  int64_t capacity_;
  int64_t cost_ = 0;
  std::unique_ptr<char[]> bytes_;
  size_t used_ = 0;
  std::vector<Row> rows_;
};

// InvalidArgument if either is over its limit. `key` is as its client knows it.
absl::Status CheckSize(std::string_view key, std::string_view value);

// These take rows that are in order.
Rows RowsBefore(Rows rows, std::string_view key);
// Those that are in the region of the first.
Rows RowsIn(Rows rows, const Route& route);
absl::StatusOr<std::string> BuildTable(Rows rows, Compression compression);

}  // namespace ebbkv::bulk
