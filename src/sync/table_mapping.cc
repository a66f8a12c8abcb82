#include "sync/table_mapping.h"

#include <algorithm>
#include <utility>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "sync/server.h"

namespace ebbkv::sync {
namespace {

bool HasUniqueKey(const rows::Mapping& mapping) {
  const auto is_covered = [&](const rows::ColumnList& key) {
    return !key.empty() && std::ranges::all_of(key, [&](size_t column) {
      return std::ranges::contains(mapping.key, column);
    });
  };
  return is_covered(mapping.source.primary_key) ||
         std::ranges::any_of(mapping.source.unique_keys, is_covered);
}

}  // namespace

absl::StatusOr<rows::Mapping> MapTable(rows::Rules& rules, const rows::TableName& name,
                                       const std::string& definition) {
  ABSL_ASSIGN_OR_RETURN(rows::Table table, ParseDefinition(name, definition));
  ABSL_ASSIGN_OR_RETURN(rows::Mapping mapping, rules.Map(std::move(table)));
  if (!mapping.key.empty()) return mapping;
  return absl::InvalidArgumentError(absl::StrCat(
      name.ToString(), " has no primary or unique key; give --key-columns ",
      rows::InShellQuotes(name.ToString() + "=COLUMN,..."), " or --exclude ",
      rows::InShellQuotes(name.ToString()), ", or run: ALTER TABLE ", InBackticks(name),
      " ADD COLUMN row_id BIGINT UNSIGNED AUTO_INCREMENT PRIMARY KEY;"));
}

std::vector<std::string> RisksOf(const rows::Mapping& mapping) {
  const rows::Table& table = mapping.source;
  const std::string name = table.name.ToString();
  std::vector<std::string> risks;
  for (const char* action :
       {" ON DELETE CASCADE", " ON DELETE SET ", " ON UPDATE CASCADE", " ON UPDATE SET "}) {
    if (!risks.empty() || !table.definition.contains(action)) continue;
    risks.push_back(absl::StrCat("a foreign key of ", name,
                                 " cascades, and the binlog does not have the rows that this "
                                 "changes; after such a change, give --recopy ",
                                 rows::InShellQuotes(name)));
  }
  if (!HasUniqueKey(mapping)) {
    risks.push_back(absl::StrCat(
        "no index of ", name, " keeps its key columns unique, so one row could replace another"));
  }
  for (const size_t column : mapping.key) {
    if (mapping.column(column).kind != rows::Kind::kFloat) continue;
    risks.push_back(absl::StrCat("the key of ", name, " has only six digits of the FLOAT ",
                                 mapping.column(column).name,
                                 ", so one row could replace another"));
  }
  for (const rows::Column& column : table.columns) {
    const auto is_doubtful = [&](const std::string& member) {
      return member.contains('?') || column.charset == nullptr;
    };
    if (std::ranges::none_of(column.members, is_doubtful)) continue;
    risks.push_back(
        absl::StrCat("changed rows get the members of ", name, ".", column.name,
                     " as SHOW CREATE TABLE has them, which is wrong for emoji and for bytes"));
  }
  return risks;
}

}  // namespace ebbkv::sync
