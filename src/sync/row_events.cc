#include "sync/row_events.h"

#include <algorithm>
#include <utility>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "bulk/batch.h"

namespace ebbkv::sync {
namespace {

// The encoder's own words are for dumps.
absl::Status ExplainRow(const absl::Status& failure, binlog::RowReader::Cells cells) {
  if (failure.ok() || !std::ranges::contains(cells, rows::Cell::Form::kAbsent, &rows::Cell::form)) {
    return failure;
  }
  return absl::InvalidArgumentError(
      "the binlog has only some columns of a row; set binlog_row_image = FULL for all sessions");
}

}  // namespace

RowEvents::RowEvents(const Context& context, const binlog::TableMap& map, Tracked* table,
                     binlog::Flavor flavor)
    : context_(context),
      name_{std::string(map.database), std::string(map.table)},
      columns_(map.columns),
      table_(table) {
  if (table == nullptr || !table->mapping) return;
  absl::StatusOr<std::vector<binlog::Storage>> layout = binlog::ReadLayout(map.columns);
  if (layout.ok()) {
    reader_ = binlog::RowReader::For(table->mapping->source, *std::move(layout), flavor);
  }
  encoder_.emplace(*table->mapping, rows::Zones{absl::UTCTimeZone(), context.options.time_zone});
}

absl::StatusOr<int64_t> RowEvents::Read(const binlog::Rows& event,
                                        std::vector<RowChange>& changes) {
  int64_t rows = 0;
  absl::Status status = reader_->ForEachRow(event, [&](auto before, auto after) {
    ++rows;
    return ReadRow(before, after, changes);
  });
  if (status.ok()) return rows;
  if (!absl::IsUnimplemented(status)) return status;
  return absl::InvalidArgumentError(
      absl::StrCat(status.message(), "; set binlog_row_value_options = '' for all sessions"));
}

absl::Status RowEvents::ReadRow(binlog::RowReader::Cells before, binlog::RowReader::Cells after,
                                std::vector<RowChange>& changes) {
  if (!before.empty()) {
    ABSL_RETURN_IF_ERROR(ExplainRow(encoder_->EncodeKey(before), before));
    ABSL_RETURN_IF_ERROR(bulk::CheckSize(encoder_->key(), ""));
    changes.push_back(ChangeOfKey());
  }
  if (after.empty()) return absl::OkStatus();
  ABSL_RETURN_IF_ERROR(ExplainRow(encoder_->Encode(after), after));
  ABSL_RETURN_IF_ERROR(bulk::CheckSize(encoder_->key(), encoder_->value()));
  if (before.empty() || kv::Keyspace::ClientKey(changes.back().key) != encoder_->key()) {
    changes.push_back(ChangeOfKey());
  }
  changes.back().value = encoder_->value();
  changes.back().deadline = encoder_->deadline();
  return absl::OkStatus();
}

RowChange RowEvents::ChangeOfKey() const {
  return {.key = context_.keyspace.StoredKey(encoder_->key()),
          .table = table_->id,
          .is_shared = table_->record->shared()};
}

}  // namespace ebbkv::sync
