#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "binlog/event.h"
#include "binlog/row_reader.h"
#include "rows/encoder.h"
#include "sync/context.h"
#include "sync/row_change.h"
#include "sync/tables.h"

namespace ebbkv::sync {

// Turns the row events that follow a table map into changes to keys. Not thread-safe.
class RowEvents {
 public:
  // `table` is null if the rules leave it out. It and `context` must outlive this.
  RowEvents(const Context& context, const binlog::TableMap& map, Tracked* table,
            binlog::Flavor flavor);

  // Whether it serves this map as well.
  bool IsFor(const binlog::TableMap& map) const {
    return map.table == name_.table && map.database == name_.database && map.columns == columns_;
  }
  Tracked* table() const { return table_; }
  // Whether the rows are laid out as the table's definition has it.
  bool fits() const { return reader_.has_value(); }

  // Only if it fits. Gives the number of rows.
  absl::StatusOr<int64_t> Read(const binlog::Rows& event, std::vector<RowChange>& changes);

 private:
  absl::Status ReadRow(binlog::RowReader::Cells before, binlog::RowReader::Cells after,
                       std::vector<RowChange>& changes);
  RowChange ChangeOfKey() const;

  const Context& context_;
  const rows::TableName name_;
  const std::string columns_;
  Tracked* const table_;
  std::optional<binlog::RowReader> reader_;
  std::optional<rows::RowEncoder> encoder_;
};

}  // namespace ebbkv::sync
