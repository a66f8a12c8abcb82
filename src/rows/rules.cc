#include "rows/rules.h"

#include <algorithm>
#include <utility>

#include "absl/status/status_macros.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

namespace ebbkv::rows {
namespace {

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

// Shards are altered at different times, so only some of them need have the column.
bool NamesOptionalColumns(const Rule& rule) {
  return rule.sort == Rule::Sort::kDropColumns || rule.sort == Rule::Sort::kRenameColumn;
}

auto FindField(Mapping& mapping, std::string_view name) {
  return std::ranges::find_if(mapping.fields, [&](const Mapping::Field& field) {
    return absl::EqualsIgnoreCase(field.name, name);
  });
}

// By its name in the source, or else in the value.
absl::StatusOr<size_t> ColumnFor(const Rule& rule, const std::string& name, Mapping& mapping) {
  const Table& table = mapping.source;
  if (const std::optional<size_t> column = table.Find(name)) return *column;
  if (const auto field = FindField(mapping, name); field != mapping.fields.end()) {
    return field->column;
  }
  const auto append_name = [](std::string* out, const Column& each) { *out += each.name; };
  return absl::InvalidArgumentError(absl::StrCat(table.name.ToString(), " has no column ", name,
                                                 " for ", rule.ToString(), "; choose among ",
                                                 absl::StrJoin(table.columns, ", ", append_name)));
}

size_t AddComputed(const std::string& name, Expression expression, std::string text,
                   Mapping& mapping) {
  const Kind kind = expression.kind;
  mapping.computed.push_back({{name, "computed", kind}, std::move(expression), std::move(text)});
  return mapping.source.columns.size() + mapping.computed.size() - 1;
}

absl::Status NameTaken(const Rule& rule, const std::string& name, const Table& table) {
  return absl::InvalidArgumentError(absl::StrCat(table.name.ToString(), " has a column ", name,
                                                 " already; give ", rule.ToString(),
                                                 " another name, or drop that column"));
}

// False if the table has none of its columns.
absl::StatusOr<bool> DropOrRename(const Rule& rule, Mapping& mapping) {
  if (rule.sort == Rule::Sort::kRenameColumn) {
    const auto field = FindField(mapping, rule.columns[0]);
    if (field == mapping.fields.end()) return false;
    const auto rival = FindField(mapping, rule.columns[1]);
    if (rival != mapping.fields.end() && rival != field) {
      return NameTaken(rule, rule.columns[1], mapping.source);
    }
    field->name = rule.columns[1];
    return true;
  }
  const auto field = FindField(mapping, rule.columns[0]);
  if (field != mapping.fields.end()) mapping.fields.erase(field);
  return mapping.source.Find(rule.columns[0]).has_value();
}

}  // namespace

absl::Status Rules::Add(Sort sort, std::string_view text) {
  ABSL_ASSIGN_OR_RETURN(Rule rule, Rule::Parse(sort, text));
  if (sort != Sort::kDropColumns) {
    Add(std::move(rule));
    return absl::OkStatus();
  }
  // A rule for each, so that a slip in any of them is noticed.
  for (const std::string& column : std::exchange(rule.columns, {})) {
    rule.columns = {column};
    rule.text = absl::StrCat(text.substr(0, text.find('=')), "=", column);
    Add(rule);
  }
  return absl::OkStatus();
}

const Rule* Rules::Find(Sort sort, const TableName& name) const {
  const auto found = std::ranges::find_if(
      rules_, [&](const Rule& rule) { return rule.sort == sort && rule.Matches(name); });
  return found == rules_.end() ? nullptr : &*found;
}

bool Rules::Includes(const TableName& name) {
  for (size_t i = 0; i < rules_.size(); ++i) {
    if (!NamesOptionalColumns(rules_[i]) && rules_[i].Matches(name)) matched_.insert(i);
  }
  const bool is_listed = !std::ranges::contains(rules_, Sort::kInclude, &Rule::sort) ||
                         Find(Sort::kInclude, name) != nullptr;
  return is_listed && Find(Sort::kExclude, name) == nullptr;
}

absl::Status Rules::Compute(const Rule& rule, Mapping& mapping) const {
  Expression expression = rule.expression;
  if (const absl::Status status = expression.Bind(mapping.source, source_); !status.ok()) {
    return absl::InvalidArgumentError(absl::StrCat(rule.ToString(), " does not suit ",
                                                   mapping.source.name.ToString(), ": ",
                                                   status.message()));
  }
  const std::string& name = rule.columns[0];
  const size_t column = AddComputed(name, std::move(expression), rule.columns[1], mapping);
  if (const auto field = FindField(mapping, name); field != mapping.fields.end()) {
    field->column = column;
  } else {
    mapping.fields.push_back({column, name});
  }
  return absl::OkStatus();
}

absl::Status Rules::MapColumns(Mapping& mapping) {
  const Table& table = mapping.source;
  for (size_t i = 0; i < table.columns.size(); ++i) {
    if (!table.columns[i].generated) mapping.fields.push_back({i, table.columns[i].name});
  }
  for (const Sort sort : {Sort::kDropColumns, Sort::kRenameColumn, Sort::kCompute}) {
    for (size_t i = 0; i < rules_.size(); ++i) {
      const Rule& rule = rules_[i];
      if (rule.sort != sort || !rule.Matches(table.name)) continue;
      if (sort == Sort::kCompute) {
        ABSL_RETURN_IF_ERROR(Compute(rule, mapping));
        continue;
      }
      ABSL_ASSIGN_OR_RETURN(const bool has_applied, DropOrRename(rule, mapping));
      if (has_applied) matched_.insert(i);
    }
  }
  return absl::OkStatus();
}

absl::Status Rules::MapKey(Mapping& mapping) const {
  const TableName& name = mapping.source.name;
  const Rule* chosen = Find(Sort::kKeyColumns, name);
  if (chosen == nullptr) {
    mapping.key = ChooseKey(mapping.source);
  } else {
    for (const std::string& column : chosen->columns) {
      ABSL_ASSIGN_OR_RETURN(mapping.key.emplace_back(), ColumnFor(*chosen, column, mapping));
    }
  }
  const Rule* rule = Find(Sort::kShardColumn, name);
  if (rule == nullptr || mapping.key.empty()) return absl::OkStatus();
  const std::string& label = rule->columns[0];
  if (FindField(mapping, label) != mapping.fields.end()) {
    return NameTaken(*rule, label, mapping.source);
  }
  const size_t column = AddComputed(label, {Expression::Form::kConstant, mapping.shard},
                                    absl::StrCat("'", mapping.shard, "'"), mapping);
  mapping.fields.push_back({column, label});
  mapping.key.insert(mapping.key.begin(), column);
  return absl::OkStatus();
}

absl::Status Rules::MapDeadline(Mapping& mapping) const {
  const Rule* rule = Find(Sort::kExpire, mapping.source.name);
  if (rule == nullptr) return absl::OkStatus();
  ABSL_ASSIGN_OR_RETURN(mapping.deadline_column, ColumnFor(*rule, rule->columns[0], mapping));
  mapping.deadline_delay = rule->delay;
  const Column& column = mapping.column(*mapping.deadline_column);
  const bool is_count = column.kind == Kind::kInteger && !column.type.starts_with("year");
  if (is_count || column.kind == Kind::kDateTime || column.kind == Kind::kTimestamp) {
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError(absl::StrCat(
      "column ", column.name, " of ", mapping.source.name.ToString(), " is a ", column.type,
      "; give --expire a date, a datetime, a timestamp or an integer that counts from 1970"));
}

Mapping Rules::Place(const TableName& name) const {
  Mapping mapping{.target = name};
  if (const Rule* rule = Find(Sort::kRename, name)) {
    if (rule->target.database != "*") mapping.target.database = rule->target.database;
    if (rule->target.table != "*") mapping.target.table = rule->target.table;
  }
  if (Find(Sort::kShardColumn, name) != nullptr) {
    mapping.shard = absl::StrCat(source_, source_.empty() ? "" : ".", name.ToString());
  }
  return mapping;
}

std::string Rules::PrefixOf(const TableName& name) const { return Place(name).Prefix(); }

absl::StatusOr<Mapping> Rules::Map(Table table) {
  Mapping mapping = Place(table.name);
  mapping.source = std::move(table);
  ABSL_RETURN_IF_ERROR(MapColumns(mapping));
  ABSL_RETURN_IF_ERROR(MapKey(mapping));
  ABSL_RETURN_IF_ERROR(MapDeadline(mapping));
  return mapping;
}

std::set<EventKind> Rules::IgnoredOf(const TableName& name) const {
  std::set<EventKind> ignored;
  for (const Rule& rule : rules_) {
    if (rule.Matches(name)) ignored.insert(rule.events.begin(), rule.events.end());
  }
  return ignored;
}

std::vector<const Rule*> Rules::Unmatched() const {
  std::vector<const Rule*> idle;
  for (size_t i = 0; i < rules_.size(); ++i) {
    if (!matched_.contains(i)) idle.push_back(&rules_[i]);
  }
  return idle;
}

absl::Status Rules::CheckAllMatched() const {
  const std::vector<const Rule*> idle = Unmatched();
  if (idle.empty()) return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat(idle.front()->ToString(), " matches no ",
                   NamesOptionalColumns(*idle.front()) ? "column" : "table",
                   " of the input; check its spelling and letter case"));
}

}  // namespace ebbkv::rows
