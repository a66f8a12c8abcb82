#pragma once

#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "rows/mapping.h"
#include "rows/rule.h"
#include "rows/table.h"

namespace ebbkv::rows {

// Chooses tables, and says how each is mapped. Of the rules about columns and events, all that
// match a table count; of any other sort, the first. Not thread-safe.
class Rules {
 public:
  using Sort = Rule::Sort;

  absl::Status Add(Sort sort, std::string_view text);
  void Add(Rule rule) { rules_.push_back(std::move(rule)); }
  bool empty() const { return rules_.empty(); }
  const std::vector<Rule>& all() const { return rules_; }

  // For source() and for shard columns.
  void NameSource(std::string name) { source_ = std::move(name); }
  const std::string& source() const { return source_; }

  bool Includes(const TableName& name);
  absl::StatusOr<Mapping> Map(Table table);
  // The Mapping::Prefix() of such a table, whatever its columns.
  std::string PrefixOf(const TableName& name) const;
  std::set<EventKind> IgnoredOf(const TableName& name) const;

  // Those that have applied to none of the tables asked about, as after a slip in typing.
  std::vector<const Rule*> Unmatched() const;
  // Fails if there is one.
  absl::Status CheckAllMatched() const;

 private:
  const Rule* Find(Sort sort, const TableName& name) const;
  Mapping Place(const TableName& name) const;
  absl::Status MapColumns(Mapping& mapping);
  absl::Status Compute(const Rule& rule, Mapping& mapping) const;
  absl::Status MapKey(Mapping& mapping) const;
  absl::Status MapDeadline(Mapping& mapping) const;

  std::vector<Rule> rules_;
  std::set<size_t> matched_;
  std::string source_;
};

}  // namespace ebbkv::rows
