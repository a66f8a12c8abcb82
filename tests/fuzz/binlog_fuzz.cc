#include <array>
#include <cstdint>
#include <cstdlib>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "binlog/gtid.h"
#include "binlog/json.h"
#include "binlog/parser.h"
#include "binlog/row_reader.h"
#include "sync/statement.h"

// Any bytes must be read without a crash: as an event, as rows of any layout, as JSON, as a
// statement, and as GTIDs, which must also be spelled so that they read back the same.
namespace ebbkv::binlog {
namespace {

constexpr auto kDeclared =
    std::to_array<std::string_view>({"tinyint",     "smallint",  "mediumint unsigned",
                                     "int",         "bigint",    "float",
                                     "double(9,2)", "decimal",   "bit",
                                     "year",        "date",      "time",
                                     "datetime",    "timestamp", "enum",
                                     "set",         "binary",    "uuid",
                                     "inet6",       "char",      "varchar",
                                     "blob",        "json",      "geometry"});

void ReadEvent(std::string_view bytes) {
  const auto visit = [](const Event& event) {
    if (const auto* map = std::get_if<TableMap>(&event.body)) {
      ReadLayout(map->columns).IgnoreError();
    }
    if (const auto* statement = std::get_if<Statement>(&event.body)) sync::Interpret(*statement);
    if (const auto* begin = std::get_if<Begin>(&event.body)) {
      GtidState state;
      state.Add(begin->gtid);
      state.Encode();
    }
    return absl::OkStatus();
  };
  Parser(/*has_checksums=*/false).Parse(bytes, visit).IgnoreError();
}

// It finds a table that the layout suits, so as to get to the rows.
void ReadRowsOfAnyLayout(uint8_t choice, Cursor cursor) {
  const std::string_view types = cursor.ReadBytes(1 + choice % 3);
  const std::string_view metadata = cursor.ReadBytes(2 * types.size());
  const auto layout =
      ReadLayout(absl::StrCat(std::string(1, static_cast<char>(types.size())), types,
                              std::string(1, static_cast<char>(metadata.size())), metadata, "n"));
  if (!layout.ok()) return;
  rows::Table table;
  for (const Storage& storage : *layout) {
    rows::Column& column = table.columns.emplace_back(rows::Column{.members = {"a", "b"}});
    for (size_t i = 0; i < kDeclared.size() && !ColumnReader::For(column, storage, Flavor::kMysql);
         ++i) {
      column.type = kDeclared[(choice + i) % kDeclared.size()];
    }
  }
  std::optional<RowReader> reader = RowReader::For(table, *layout, Flavor::kMysql);
  if (!reader) return;
  const Rows event{.kind = static_cast<Rows::Kind>(choice / 3 % 3),
                   .may_be_partial = choice > 30,
                   .width = layout->size(),
                   .first_columns = "\xff",
                   .second_columns = "\x05",
                   .images = cursor.rest()};
  const auto check = [&](RowReader::Cells before, RowReader::Cells after) {
    for (const RowReader::Cells cells : {before, after}) {
      if (!cells.empty() && cells.size() != table.columns.size()) std::abort();
      // So that ASan looks at each byte.
      for (const rows::Cell& cell : cells) absl::StrCat(cell.bytes);
    }
    return absl::OkStatus();
  };
  reader->ForEachRow(event, check).IgnoreError();
}

void ReadGtids(std::string_view text) {
  const absl::StatusOr<GtidState> state = GtidState::Parse(text);
  if (!state.ok()) return;
  const absl::StatusOr<GtidState> again = GtidState::Parse(state->ToString());
  if (!again.ok() || again->Encode() != state->Encode() || !*state->IsWithin(text)) std::abort();
}

void Check(uint8_t choice, std::string_view bytes) {
  std::string text;
  switch (choice % 5) {
    case 0:
      ReadEvent(bytes);
      break;
    case 1:
      ReadRowsOfAnyLayout(choice / 5, Cursor(bytes));
      break;
    case 2:
      AppendJson(bytes, text);
      break;
    case 3:
      sync::Interpret({"d", bytes, choice / 5});
      break;
    default:
      ReadGtids(bytes);
  }
}

}  // namespace
}  // namespace ebbkv::binlog

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  if (size > 0) ebbkv::binlog::Check(data[0], {reinterpret_cast<const char*>(data) + 1, size - 1});
  return 0;
}
