#include "rows/rules.h"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <utility>

#include "absl/status/status_macros.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "base/glob.h"
#include "base/units.h"

namespace ebbkv::rows {
namespace {

struct Spelling {
  std::string_view flag;
  std::string_view example;
};
constexpr auto kSpellings = std::to_array<Spelling>({
    {"--include", "shop.orders_*"},
    {"--exclude", "*.log"},
    {"--rename", "shop_*.orders_*=shop.orders"},
    {"--key-columns", "shop.log=host,time"},
    {"--expire", "shop.sessions=created_at+30d"},
});

absl::Status Misspelled(Rules::Sort sort, std::string_view text) {
  return absl::InvalidArgumentError(absl::StrCat("'", text, "' is no such rule; write it like '",
                                                 kSpellings[std::to_underlying(sort)].example,
                                                 "'"));
}

// Names may be pasted with MySQL's quotes.
std::string Unquoted(std::string_view name) {
  std::string bare(absl::StripAsciiWhitespace(name));
  std::erase(bare, '`');
  return bare;
}

std::optional<TableName> ReadTableName(std::string_view text) {
  const size_t dot = text.find('.');
  if (dot == std::string_view::npos) return std::nullopt;
  TableName name{Unquoted(text.substr(0, dot)), Unquoted(text.substr(dot + 1))};
  if (name.database.empty() || name.table.empty()) return std::nullopt;
  return name;
}

bool Matches(const TableName& pattern, const TableName& name) {
  return GlobMatches(pattern.database, name.database) && GlobMatches(pattern.table, name.table);
}

ColumnList ChooseKey(const Table& table) {
  if (!table.primary_key.empty()) return table.primary_key;
  const auto is_generated = [&](size_t column) { return table.columns[column].generated; };
  const auto is_nullable = [&](size_t column) { return table.columns[column].nullable; };
  ColumnList fallback;
  for (const ColumnList& key : table.unique_keys) {
    if (std::ranges::any_of(key, is_generated)) continue;
    if (std::ranges::none_of(key, is_nullable)) return key;
    if (fallback.empty()) fallback = key;
  }
  return fallback;
}

}  // namespace

std::string Mapping::ToJson() const {
  using Json = nlohmann::ordered_json;
  Json json = {{"database", source.name.database},
               {"table", source.name.table},
               {"target", {{"database", target.database}, {"table", target.table}}}};
  for (const size_t column : key) json["key"].push_back(source.columns[column].name);
  if (deadline_column) {
    json["expire"] = {{"column", source.columns[*deadline_column].name},
                      {"after_ms", deadline_delay.count()}};
  }
  for (const Column& column : source.columns) {
    json["columns"].push_back({{"name", column.name},
                               {"type", column.type},
                               {"nullable", column.nullable},
                               {"generated", column.generated}});
  }
  json["definition"] = source.definition;
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

std::string_view Rules::FlagOf(Sort sort) { return kSpellings[std::to_underlying(sort)].flag; }

absl::Status Rules::Add(Sort sort, std::string_view text) {
  const bool has_argument = sort != Sort::kInclude && sort != Sort::kExclude;
  const size_t equals = text.find('=');
  const std::optional<TableName> pattern = ReadTableName(text.substr(0, equals));
  if (!pattern || has_argument != text.contains('=')) return Misspelled(sort, text);
  Rule rule{.sort = sort, .text = std::string(text), .pattern = *pattern};
  if (has_argument) ABSL_RETURN_IF_ERROR(ReadArgument(text.substr(equals + 1), rule));
  rules_.push_back(std::move(rule));
  return absl::OkStatus();
}

absl::Status Rules::ReadArgument(std::string_view argument, Rule& rule) {
  constexpr Millis kMaxDelay = std::chrono::years(1000);
  if (rule.sort == Sort::kRename) {
    const std::optional<TableName> target = ReadTableName(argument);
    const auto is_partial = [](const std::string& name) {
      return name != "*" && name.contains('*');
    };
    if (!target || is_partial(target->database) || is_partial(target->table)) {
      return Misspelled(rule.sort, rule.text);
    }
    rule.target = *target;
    return absl::OkStatus();
  }
  if (const size_t plus = argument.rfind('+');
      rule.sort == Sort::kExpire && plus != std::string_view::npos) {
    ABSL_ASSIGN_OR_RETURN(rule.delay, ParseDuration(argument.substr(plus + 1)));
    argument = argument.substr(0, plus);
  }
  for (const std::string_view column : absl::StrSplit(argument, ',')) {
    rule.columns.push_back(Unquoted(column));
  }
  const bool has_too_many = rule.sort == Sort::kExpire && rule.columns.size() > 1;
  if (has_too_many || rule.delay > kMaxDelay || std::ranges::contains(rule.columns, "")) {
    return Misspelled(rule.sort, rule.text);
  }
  return absl::OkStatus();
}

const Rules::Rule* Rules::Find(Sort sort, const TableName& name) const {
  const auto found = std::ranges::find_if(
      rules_, [&](const Rule& rule) { return rule.sort == sort && Matches(rule.pattern, name); });
  return found == rules_.end() ? nullptr : &*found;
}

bool Rules::Includes(const TableName& name) {
  for (Rule& rule : rules_) rule.matched |= Matches(rule.pattern, name);
  const bool is_listed = !std::ranges::contains(rules_, Sort::kInclude, &Rule::sort) ||
                         Find(Sort::kInclude, name) != nullptr;
  return is_listed && Find(Sort::kExclude, name) == nullptr;
}

absl::StatusOr<ColumnList> Rules::ColumnsOf(const Rule& rule, const Table& table) {
  ColumnList columns;
  for (const std::string& name : rule.columns) {
    const std::optional<size_t> column = table.Find(name);
    if (!column) {
      const auto append_name = [](std::string* out, const Column& each) { *out += each.name; };
      return absl::InvalidArgumentError(absl::StrCat(
          table.name.ToString(), " has no column ", name, " for ", FlagOf(rule.sort), " '",
          rule.text, "'; choose among ", absl::StrJoin(table.columns, ", ", append_name)));
    }
    columns.push_back(*column);
  }
  return columns;
}

absl::StatusOr<Mapping> Rules::Map(Table table) {
  Mapping mapping{.target = table.name, .key = ChooseKey(table)};
  if (const Rule* rule = Find(Sort::kRename, table.name)) {
    if (rule->target.database != "*") mapping.target.database = rule->target.database;
    if (rule->target.table != "*") mapping.target.table = rule->target.table;
  }
  if (const Rule* rule = Find(Sort::kKeyColumns, table.name)) {
    ABSL_ASSIGN_OR_RETURN(mapping.key, ColumnsOf(*rule, table));
  }
  if (const Rule* rule = Find(Sort::kExpire, table.name)) {
    ABSL_ASSIGN_OR_RETURN(const ColumnList columns, ColumnsOf(*rule, table));
    const Column& column = table.columns[columns.front()];
    const bool is_count = column.kind == Kind::kInteger && !column.type.starts_with("year");
    if (!is_count && column.kind != Kind::kDateTime && column.kind != Kind::kTimestamp) {
      return absl::InvalidArgumentError(absl::StrCat(
          "column ", column.name, " of ", table.name.ToString(), " is a ", column.type,
          "; give --expire a date, a datetime, a timestamp or an integer that counts from 1970"));
    }
    mapping.deadline_column = columns.front();
    mapping.deadline_delay = rule->delay;
  }
  mapping.source = std::move(table);
  return mapping;
}

absl::Status Rules::CheckAllMatched() const {
  const auto idle = std::ranges::find(rules_, false, &Rule::matched);
  if (idle == rules_.end()) return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat(FlagOf(idle->sort), " '", idle->text,
                   "' matches no table of the input; check its spelling and letter case"));
}

}  // namespace ebbkv::rows
