#include "rows/table.h"

#include <algorithm>
#include <initializer_list>

#include "absl/strings/match.h"

namespace ebbkv::rows {
namespace {

bool IsAmong(std::string_view type, std::initializer_list<std::string_view> types) {
  return std::ranges::contains(types, type);
}

}  // namespace

Kind KindOf(std::string_view type) {
  if (IsAmong(type, {"tinyint", "smallint", "mediumint", "int", "integer", "bigint", "year", "bool",
                     "boolean", "serial"})) {
    return Kind::kInteger;
  }
  if (IsAmong(type, {"decimal", "numeric", "dec", "fixed"})) return Kind::kDecimal;
  if (type == "float") return Kind::kFloat;
  if (IsAmong(type, {"double", "real"})) return Kind::kDouble;
  if (type == "bit") return Kind::kBit;
  if (IsAmong(type, {"date", "datetime"})) return Kind::kDateTime;
  if (type == "timestamp") return Kind::kTimestamp;
  if (type.ends_with("blob") ||
      IsAmong(type, {"binary", "varbinary", "vector", "geometry", "point", "linestring", "polygon",
                     "multipoint", "multilinestring", "multipolygon", "geometrycollection",
                     "geomcollection"})) {
    return Kind::kBinary;
  }
  return Kind::kText;
}

bool HasCharset(std::string_view type) {
  return type.ends_with("text") || IsAmong(type, {"char", "varchar", "enum", "set"});
}

std::optional<size_t> Table::Find(std::string_view column) const {
  const auto found = std::ranges::find_if(
      columns, [&](const Column& known) { return absl::EqualsIgnoreCase(known.name, column); });
  if (found == columns.end()) return std::nullopt;
  return found - columns.begin();
}

}  // namespace ebbkv::rows
