#include "binlog/row_reader.h"

#include <algorithm>
#include <utility>

#include "absl/base/no_destructor.h"
#include "absl/status/status_macros.h"

namespace ebbkv::binlog {

std::optional<RowReader> RowReader::For(const rows::Table& table, std::vector<Storage> layout,
                                        Flavor flavor) {
  // MariaDB keeps one for each unique key that is too long for an index.
  static const absl::NoDestructor<rows::Column> kHash(rows::Column{.type = "bigint"});
  RowReader reader;
  reader.visible_ = table.columns.size();
  const size_t hidden = table.definition.contains("USING HASH") ? table.unique_keys.size() : 0;
  if (layout.size() < reader.visible_ || layout.size() > reader.visible_ + hidden) {
    return std::nullopt;
  }
  reader.json_columns_ = std::ranges::count(layout, Type::kJson, &Storage::type);
  for (size_t i = 0; i < layout.size(); ++i) {
    if (i >= reader.visible_) layout[i].name.clear();
    std::optional<ColumnReader> column = ColumnReader::For(
        i < reader.visible_ ? table.columns[i] : *kHash, std::move(layout[i]), flavor);
    if (!column) return std::nullopt;
    reader.columns_.push_back(*std::move(column));
  }
  for (Image& image : reader.images_) {
    image.cells.resize(layout.size());
    image.scratch.resize(layout.size());
  }
  return reader;
}

absl::Status RowReader::ForEachRow(const Rows& event, Visitor visit) {
  if (event.width != columns_.size()) return Damaged("an event of rows");
  const Cells first = std::span(images_[0].cells).first(visible_);
  const Cells second = std::span(images_[1].cells).first(visible_);
  for (Cursor cursor(event.images); !cursor.at_end();) {
    const size_t unread = cursor.rest().size();
    if (!ReadImage(cursor, event.first_columns, images_[0])) return Damaged("a row");
    if (event.kind == Rows::Kind::kUpdate) {
      if (event.may_be_partial && HasPartialJson(cursor)) {
        return absl::UnimplementedError("an update has only the changed part of a JSON value");
      }
      if (!ReadImage(cursor, event.second_columns, images_[1])) return Damaged("a row");
    }
    if (cursor.rest().size() == unread) return Damaged("a row");
    if (event.kind == Rows::Kind::kInsert) {
      ABSL_RETURN_IF_ERROR(visit({}, first));
    } else {
      ABSL_RETURN_IF_ERROR(visit(first, event.kind == Rows::Kind::kUpdate ? second : Cells()));
    }
  }
  return absl::OkStatus();
}

bool RowReader::ReadImage(Cursor& cursor, std::string_view present, Image& image) const {
  size_t count = 0;
  for (size_t i = 0; i < columns_.size(); ++i) count += HasBit(present, i) ? 1 : 0;
  const std::string_view nulls = cursor.Bitmap(count);
  for (size_t i = 0, next = 0; i < columns_.size() && cursor.ok(); ++i) {
    if (!HasBit(present, i)) {
      image.cells[i] = {rows::Cell::Form::kAbsent};
    } else if (HasBit(nulls, next++)) {
      image.cells[i] = {rows::Cell::Form::kNull};
    } else if (!columns_[i].Read(cursor, image.cells[i], image.scratch[i])) {
      return false;
    }
  }
  return cursor.ok();
}

bool RowReader::HasPartialJson(Cursor& cursor) const {
  constexpr uint64_t kPartialJson = 1;
  if ((cursor.Packed() & kPartialJson) == 0) return false;
  return cursor.Bitmap(json_columns_).find_first_not_of('\0') != std::string_view::npos;
}

}  // namespace ebbkv::binlog
