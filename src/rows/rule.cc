#include "rows/rule.h"

#include <algorithm>
#include <optional>

#include "absl/status/status_macros.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "base/glob.h"
#include "base/units.h"
#include "rows/json_string.h"

namespace ebbkv::rows {
namespace {

using Sort = Rule::Sort;

absl::Status Misspelled(const Rule& rule) {
  return absl::InvalidArgumentError(absl::StrCat(
      "'", rule.text, "' is no such rule; write it like '", rule.syntax().example, "'"));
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

absl::Status ReadTarget(std::string_view argument, Rule& rule) {
  const std::optional<TableName> target = ReadTableName(argument);
  const auto is_partial = [](const std::string& name) { return name != "*" && name.contains('*'); };
  if (!target || is_partial(target->database) || is_partial(target->table)) return Misspelled(rule);
  rule.target = *target;
  return absl::OkStatus();
}

// A `count` of 0 is any.
absl::Status ReadNames(std::string_view argument, char separator, size_t count, Rule& rule) {
  for (const std::string_view name : absl::StrSplit(argument, separator)) {
    rule.columns.push_back(Unquoted(name));
  }
  const bool is_right = (count == 0 || rule.columns.size() == count) && IsUtf8(argument) &&
                        !std::ranges::contains(rule.columns, "");
  return is_right ? absl::OkStatus() : Misspelled(rule);
}

absl::Status ReadExpiry(std::string_view argument, Rule& rule) {
  constexpr Millis kMaxDelay = std::chrono::years(1000);
  const size_t plus = argument.rfind('+');
  if (plus != std::string_view::npos) {
    ABSL_ASSIGN_OR_RETURN(rule.delay, ParseDuration(argument.substr(plus + 1)));
  }
  if (rule.delay > kMaxDelay) return Misspelled(rule);
  return ReadNames(argument.substr(0, plus), ',', 1, rule);
}

absl::Status ReadComputation(std::string_view argument, Rule& rule) {
  const size_t colon = argument.find(':');
  if (colon == std::string_view::npos) return Misspelled(rule);
  ABSL_RETURN_IF_ERROR(ReadNames(argument.substr(0, colon), ',', 1, rule));
  rule.columns.emplace_back(absl::StripAsciiWhitespace(argument.substr(colon + 1)));
  ABSL_ASSIGN_OR_RETURN(rule.expression, Expression::Parse(rule.columns.back()));
  return absl::OkStatus();
}

absl::Status ReadEvents(std::string_view argument, Rule& rule) {
  // By EventKind.
  constexpr auto kNames =
      std::to_array<std::string_view>({"insert", "update", "delete", "truncate", "drop"});
  for (const std::string_view word : absl::StrSplit(argument, ',')) {
    const auto* name = std::ranges::find(kNames, absl::AsciiStrToLower(Unquoted(word)));
    if (name == kNames.end()) {
      return absl::InvalidArgumentError(absl::StrCat(
          "'", word, "' is no event; choose among insert, update, delete, truncate and drop"));
    }
    rule.events.insert(static_cast<EventKind>(name - kNames.begin()));
  }
  return absl::OkStatus();
}

absl::Status ReadArgument(std::string_view argument, Rule& rule) {
  switch (rule.sort) {
    case Sort::kRename:
      return ReadTarget(argument, rule);
    case Sort::kShardColumn:
      return ReadNames(argument, ',', 1, rule);
    case Sort::kExpire:
      return ReadExpiry(argument, rule);
    case Sort::kRenameColumn:
      return ReadNames(argument, ':', 2, rule);
    case Sort::kCompute:
      return ReadComputation(argument, rule);
    case Sort::kIgnore:
      return ReadEvents(argument, rule);
    default:
      return ReadNames(argument, ',', 0, rule);
  }
}

}  // namespace

absl::StatusOr<Rule> Rule::Parse(Sort sort, std::string_view text) {
  Rule rule{.sort = sort, .text = std::string(text)};
  const bool has_argument = sort != Sort::kInclude && sort != Sort::kExclude;
  const size_t equals = text.find('=');
  const std::optional<TableName> pattern = ReadTableName(text.substr(0, equals));
  if (!pattern || has_argument != text.contains('=')) return Misspelled(rule);
  rule.pattern = *pattern;
  if (has_argument) ABSL_RETURN_IF_ERROR(ReadArgument(text.substr(equals + 1), rule));
  return rule;
}

bool Rule::Matches(const TableName& name) const {
  return GlobMatches(pattern.database, name.database) && GlobMatches(pattern.table, name.table);
}

std::string Rule::ToString() const {
  return absl::StrCat("--", syntax().name, " ", InShellQuotes(text));
}

std::string InShellQuotes(std::string_view text) {
  return absl::StrCat("'", absl::StrReplaceAll(text, {{"'", "'\\''"}}), "'");
}

}  // namespace ebbkv::rows
