#include "bulk/batch.h"

#include <algorithm>

#include "kv/key.h"
#include "storage/table_file.h"

namespace ebbkv::bulk {

void Batch::Add(const Row& row) {
  cost_ += CostOf(row);
  rows_.push_back({Copy(row.key), {Copy(row.record.value), row.record.deadline}, row.hash});
}

std::string_view Batch::Copy(std::string_view bytes) {
  char* copy = bytes_.get() + used_;
  used_ += bytes.copy(copy, bytes.size());
  return {copy, bytes.size()};
}

Rows RowsBefore(Rows rows, std::string_view key) {
  return {rows.begin(), std::ranges::lower_bound(rows, key, {}, &Row::key)};
}

Rows RowsIn(Rows rows, const Route& route) {
  const auto is_inside = [&](const Row& row) {
    return route.Holds(kv::Keyspace::PlaceOf(row.key));
  };
  return {rows.begin(), std::ranges::partition_point(rows, is_inside)};
}

absl::StatusOr<std::string> BuildTable(Rows rows, Compression compression) {
  storage::TableBuilder table(compression);
  for (const Row& row : rows) ABSL_RETURN_IF_ERROR(table.Add(row.key, row.record));
  return table.Finish();
}

}  // namespace ebbkv::bulk
