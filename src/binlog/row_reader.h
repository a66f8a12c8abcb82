#pragma once

#include <array>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "binlog/column_reader.h"
#include "binlog/event.h"
#include "binlog/table_map.h"
#include "rows/encoder.h"
#include "rows/table.h"

namespace ebbkv::binlog {

// Reads the rows of one table from their events. Not thread-safe.
class RowReader {
 public:
  // A cell for each column, absent if the event has none. An insert has no cells `before`, and a
  // delete none `after`.
  using Cells = std::span<const rows::Cell>;
  using Visitor = absl::FunctionRef<absl::Status(Cells before, Cells after)>;

  // Empty if the layout is not that of the table, which must outlive it.
  static std::optional<RowReader> For(const rows::Table& table, std::vector<Storage> layout,
                                      Flavor flavor);

  // DataLoss for damage. Unimplemented for a partial update of JSON.
  absl::Status ForEachRow(const Rows& event, Visitor visit);

 private:
  struct Image {
    std::vector<rows::Cell> cells;
    std::vector<std::string> scratch;
  };

  bool ReadImage(Cursor& cursor, std::string_view present, Image& image) const;
  bool HasPartialJson(Cursor& cursor) const;

  std::vector<ColumnReader> columns_;  // Any past the table's are hidden.
  size_t visible_ = 0;
  size_t json_columns_ = 0;
  std::array<Image, 2> images_;
};

}  // namespace ebbkv::binlog
