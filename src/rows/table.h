#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "rows/charset.h"

// MySQL's tables, as far as their rows' keys and values depend on them.
namespace ebbkv::rows {

// MySQL's types, by how their values are written. docs/import.md has the mapping. The numbers come
// first, from the most exact to the least.
enum class Kind : uint8_t {
  kInteger,
  kDecimal,
  kFloat,
  kDouble,
  kBit,
  kText,
  kBinary,
  kDateTime,  // Or a date.
  kTimestamp,
};

// `type` is in lower case, without its length. One that we do not know is text.
Kind KindOf(std::string_view type);
// Whether a column of this type has a character set of its own or its table's.
bool HasCharset(std::string_view type);

struct Column {
  std::string name;
  std::string type;  // As it was declared, such as "int(10) unsigned".
  Kind kind = Kind::kText;
  const Charset* charset = &Charset::Utf8();  // Null if we cannot convert it.
  bool nullable = true;
  bool generated = false;
  std::vector<std::string> members;  // Of an ENUM or a SET.
};

using ColumnList = std::vector<size_t>;

struct TableName {
  std::string ToString() const { return database + "." + table; }
  auto operator<=>(const TableName&) const = default;

  std::string database;
  std::string table;
};

struct Table {
  // MySQL ignores the case of a column's name.
  std::optional<size_t> Find(std::string_view column) const;

  TableName name;
  std::vector<Column> columns;
  ColumnList primary_key;
  std::vector<ColumnList> unique_keys;
  std::string definition;  // Its CREATE TABLE.
};

}  // namespace ebbkv::rows
