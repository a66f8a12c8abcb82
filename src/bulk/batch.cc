#include "bulk/batch.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "base/units.h"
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

absl::Status CheckSize(std::string_view key, std::string_view value) {
  const bool is_key = std::ssize(key) > kMaxKeyBytes;
  if (!is_key && std::ssize(value) <= kMaxValueBytes) return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat(is_key ? "the key has " : "the value has ", is_key ? key.size() : value.size(),
                   " bytes, and the limit is ", FormatBytes(is_key ? kMaxKeyBytes : kMaxValueBytes),
                   "; shorten it, or leave the row out"));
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
