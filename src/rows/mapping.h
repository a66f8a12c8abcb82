#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "ebbkv/clock.h"
#include "rows/expression.h"
#include "rows/table.h"

namespace ebbkv::rows {

// How the rows of one table become keys. Columns are numbered as in the source, and then the
// computed ones follow.
struct Mapping {
  struct Computed {
    Column column;
    Expression expression;
    std::string text;  // Of the expression.
  };
  // A member of the value.
  struct Field {
    size_t column;
    std::string name;
  };

  const Column& column(size_t i) const {
    return i < source.columns.size() ? source.columns[i]
                                     : computed[i - source.columns.size()].column;
  }
  // What all its keys start with, up to and including a colon.
  std::string Prefix() const;
  // What a cluster keeps of it, and the name of that note. docs/format.md has the fields.
  std::string ToJson(std::span<const std::string> dumps = {}) const;
  static std::string NoteName(const std::string& keyspace, const TableName& source);

  Table source;
  TableName target;
  std::vector<Computed> computed;
  std::vector<Field> fields;
  ColumnList key;     // Empty if the table has none.
  std::string shard;  // Unless it is empty, it is the value of the key's first column.
  std::optional<size_t> deadline_column;
  Millis deadline_delay{0};
};

}  // namespace ebbkv::rows
