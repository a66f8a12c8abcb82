#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "ebbkv/clock.h"
#include "rows/table.h"

namespace ebbkv::rows {

// How the rows of one table become keys.
struct Mapping {
  // What a cluster keeps of it. docs/format.md has the fields.
  std::string ToJson() const;

  Table source;
  TableName target;
  ColumnList key;  // Empty if the table has none.
  std::optional<size_t> deadline_column;
  Millis deadline_delay{0};
};

// Chooses tables, and says how each is mapped. A rule names source tables by a pattern such as
// shop_*.orders, and the first of its sort that matches a table counts. Not thread-safe.
class Rules {
 public:
  enum class Sort : uint8_t {
    kInclude,     // PATTERN
    kExclude,     // PATTERN
    kRename,      // PATTERN=db.table, where * keeps a name
    kKeyColumns,  // PATTERN=column,column
    kExpire,      // PATTERN=column+30d
  };
  // The flag that gives it, such as "--include".
  static std::string_view FlagOf(Sort sort);

  absl::Status Add(Sort sort, std::string_view text);
  bool empty() const { return rules_.empty(); }

  bool Includes(const TableName& name);
  absl::StatusOr<Mapping> Map(Table table);
  // Fails if a rule has matched none of the tables asked about, as after a slip in typing.
  absl::Status CheckAllMatched() const;

 private:
  struct Rule {
    Sort sort;
    std::string text;
    TableName pattern;
    TableName target;
    std::vector<std::string> columns;
    Millis delay{0};
    bool matched = false;
  };

  static absl::Status ReadArgument(std::string_view argument, Rule& rule);
  static absl::StatusOr<ColumnList> ColumnsOf(const Rule& rule, const Table& table);
  const Rule* Find(Sort sort, const TableName& name) const;

  std::vector<Rule> rules_;
};

}  // namespace ebbkv::rows
