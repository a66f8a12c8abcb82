#pragma once

#include <array>
#include <cstdint>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "ebbkv/clock.h"
#include "rows/expression.h"
#include "rows/table.h"

namespace ebbkv::rows {

// What a sync can be told to ignore.
enum class EventKind : uint8_t { kInsert, kUpdate, kDelete, kTruncate, kDrop };

// Whether a table that ignores these has keys for rows which its source has deleted.
inline bool KeepsRows(const std::set<EventKind>& ignored) {
  return !ignored.empty() && *ignored.rbegin() >= EventKind::kDelete;
}

// One rule about the tables that match a pattern, such as shop_*.orders.
struct Rule {
  enum class Sort : uint8_t {
    kInclude,
    kExclude,
    kRename,
    kShardColumn,
    kKeyColumns,
    kExpire,
    kDropColumns,
    kRenameColumn,
    kCompute,
    kIgnore,
  };
  // How a sort is written.
  struct Syntax {
    Sort sort;
    std::string_view name;  // Of its flag, without the dashes.
    std::string_view shape;
    std::string_view example;
    std::string_view help;
  };

  static absl::StatusOr<Rule> Parse(Sort sort, std::string_view text);

  bool Matches(const TableName& name) const;
  const Syntax& syntax() const;
  // As its flag is typed, for an error.
  std::string ToString() const;

  Sort sort;
  std::string text;
  TableName pattern;
  TableName target;
  std::vector<std::string> columns;  // For kCompute, the name and then the expression.
  Millis delay{0};
  Expression expression;
  std::set<EventKind> events;
};

// For a rule that the user may paste into a shell.
std::string InShellQuotes(std::string_view text);

// By their sorts.
inline constexpr auto kRuleSyntax = std::to_array<Rule::Syntax>({
    {Rule::Sort::kInclude, "include", "TABLES", "shop.orders_*", "Only these"},
    {Rule::Sort::kExclude, "exclude", "TABLES", "*.log", "Not these"},
    {Rule::Sort::kRename, "rename", "TABLES=DB.TABLE", "shop_*.orders_*=shop.orders",
     "Rename or merge them; a * keeps that name"},
    {Rule::Sort::kShardColumn, "shard-column", "TABLES=NAME", "shop_*.orders=shard",
     "Keep merged rows apart by a new column that names their table"},
    {Rule::Sort::kKeyColumns, "key-columns", "TABLES=COLUMNS", "shop.log=host,time",
     "Make keys of these, not of the primary key"},
    {Rule::Sort::kExpire, "expire", "TABLES=COLUMN+30d", "shop.sessions=created_at+30d",
     "Take the deadline from a column, plus an interval"},
    {Rule::Sort::kDropColumns, "drop-columns", "TABLES=COLUMNS", "shop.users=password,salt",
     "Leave these out of the value"},
    {Rule::Sort::kRenameColumn, "rename-column", "TABLES=OLD:NEW", "shop.users=mail:email",
     "Give a column another name"},
    {Rule::Sort::kCompute, "compute", "TABLES=NAME:EXPRESSION", "shop.lines=total:price * count",
     "Add a column, or replace one"},
    {Rule::Sort::kIgnore, "ignore", "TABLES=EVENTS", "shop.orders=delete,truncate,drop",
     "Pass over their insert, update, delete, truncate or drop"},
});

inline const Rule::Syntax& Rule::syntax() const { return kRuleSyntax[std::to_underlying(sort)]; }

}  // namespace ebbkv::rows
