#include "sync/planner.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <utility>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "import/piece.h"
#include "sync/server.h"

namespace ebbkv::sync {
namespace {

absl::Status DeleteAll(const Context& context, const KeyRange& range) {
  Sender sender(context.cluster, context.lease);
  ABSL_RETURN_IF_ERROR(sender.Add({kv::Change::Kind::kDeleteRange, range.begin, range.end}));
  return sender.Flush();
}

// Its record is stale first, so that no crash leaves a table that counts as copied without its
// rows.
absl::Status Vacate(const Context& context, v1::SyncTable& table) {
  table.set_state(v1::SyncTable::STALE);
  ABSL_RETURN_IF_ERROR(context.directory.Save({&table, 1}));
  if (!table.shared()) return DeleteAll(context, context.RangeOf(table));
  ABSL_RETURN_IF_ERROR(context.owners.Open(context.options.name));
  return context.owners.Evict(table);
}

// The records whose prefix the rules no longer give, each with what it is to be.
using Moves = std::vector<std::pair<v1::SyncTable, v1::SyncTable>>;

Moves FindMoves(const Context& context, TableRecords& planned) {
  std::map<std::string, rows::Rules> rules;
  for (const SourceOptions& source : context.options.sources) rules[source.name()] = source.rules;
  Moves moves;
  for (v1::SyncTable& table : context.directory.Select([](const auto&) { return true; })) {
    const auto own = rules.find(table.source());
    v1::SyncTable next = table;
    if (own == rules.end() || !own->second.Includes(NameOf(table))) {
      next.set_state(v1::SyncTable::FORGOTTEN);
      moves.emplace_back(std::move(table), std::move(next));
    } else if (!table.prefix().empty()) {
      if (table.prefix() != own->second.PrefixOf(NameOf(table))) {
        next = NewRecord(own->second, NameOf(table));
        moves.emplace_back(std::move(table), next);
      }
      planned.push_back(std::move(next));
    }
  }
  return moves;
}

absl::Status Move(const Context& context, Moves& moves) {
  TableRecords moved;
  for (auto& [table, next] : moves) {
    // Only a table that had keys of its own can leave them, or the rest could not tell theirs.
    const bool has_keys = !table.prefix().empty() && !table.definition().empty();
    const bool leaves_keys = next.state() == v1::SyncTable::FORGOTTEN && !table.shared();
    if (has_keys && leaves_keys) {
      context.say(absl::StrCat(LabelOf(table), " is no longer synced; its keys stay, under ",
                               import::Quoted(table.prefix())));
    } else if (has_keys) {
      ABSL_RETURN_IF_ERROR(Vacate(context, table));
    }
    moved.push_back(std::move(next));
  }
  return context.directory.Save(moved);
}

// The tables have one prefix.
absl::Status Share(const Context& context, std::span<v1::SyncTable> tables) {
  const auto is_unowned = [](const v1::SyncTable& table) {
    return !table.shared() && !table.definition().empty();
  };
  const auto unowned = std::ranges::count_if(tables, is_unowned);
  if (unowned == 1) {
    ABSL_RETURN_IF_ERROR(context.owners.Adopt(*std::ranges::find_if(tables, is_unowned)));
  }
  // As after an import, nothing says which row is from which. So they are copied again.
  if (unowned > 1) {
    for (v1::SyncTable& table : tables) table.set_state(v1::SyncTable::STALE);
    ABSL_RETURN_IF_ERROR(context.directory.Save(tables));
    ABSL_RETURN_IF_ERROR(DeleteAll(context, context.RangeOf(tables.front())));
  }
  for (v1::SyncTable& table : tables) table.set_shared(true);
  return context.directory.Save(tables);
}

}  // namespace

absl::Status CheckApart(const Context& context, const TableRecords& planned) {
  std::map<std::string, std::string> holders;

  for (const v1::SyncTable& table : planned) holders.try_emplace(table.prefix(), LabelOf(table));
  const auto overlap = [](const std::string& first, const std::string& second) {
    return absl::InvalidArgumentError(
        absl::StrCat("the keys of ", first, " would lie among those of ", second,
                     "; --rename one of them, or merge them in one sync, with --shard-column for "
                     "all or for none"));
  };
  ABSL_ASSIGN_OR_RETURN(const auto all,
                        context.cluster.Ask<v1::SyncList>("Syncs/List", v1::Empty()));
  std::map<std::string, std::string> others;
  for (const v1::Sync& other : all.syncs()) {
    if (other.name() == context.options.name || other.keyspace() != context.options.keyspace) {
      continue;
    }
    ABSL_ASSIGN_OR_RETURN(const TableRecords theirs, ReadRecords(context.cluster, other.name()));
    for (const v1::SyncTable& table : theirs) {
      if (table.prefix().empty() || table.definition().empty()) continue;
      others.try_emplace(table.prefix(), absl::StrCat(LabelOf(table), " in sync ", other.name()));
    }
  }
  holders.merge(others);
  if (!others.empty()) return overlap(holders[others.begin()->first], others.begin()->second);
  const auto nested = std::ranges::adjacent_find(holders, [](const auto& outer, const auto& inner) {
    return inner.first.starts_with(outer.first);
  });
  if (nested != holders.end()) return overlap(std::next(nested)->second, nested->second);

  return absl::OkStatus();
}

absl::Status Plan(const Context& context) {
  TableRecords planned;
  Moves moves = FindMoves(context, planned);
  ABSL_RETURN_IF_ERROR(CheckApart(context, planned));
  ABSL_RETURN_IF_ERROR(Move(context, moves));

  std::ranges::stable_sort(planned, {}, &v1::SyncTable::prefix);
  const auto are_alike = [](const auto& a, const auto& b) { return a.prefix() == b.prefix(); };
  for (const std::span<v1::SyncTable> tables : planned | std::views::chunk_by(are_alike)) {
    if (tables.size() == 1 && !tables.front().shared()) continue;
    ABSL_RETURN_IF_ERROR(context.owners.Open(context.options.name));
    if (!std::ranges::all_of(tables, &v1::SyncTable::shared)) {
      ABSL_RETURN_IF_ERROR(Share(context, tables));
    }
  }
  return absl::OkStatus();
}

}  // namespace ebbkv::sync
