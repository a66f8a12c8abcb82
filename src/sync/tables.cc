#include "sync/tables.h"

#include <utility>

#include "absl/status/status_macros.h"
#include "sync/copier.h"
#include "sync/enrolment.h"
#include "sync/position.h"
#include "sync/table_mapping.h"

namespace ebbkv::sync {
namespace {

bool WasCopiedBy(const v1::SyncTable& table, const v1::BinlogPlace& place) {
  return table.copied_at().server() == place.server() && !IsBefore(place, table.copied_at());
}

}  // namespace

bool Tracked::Covers(const v1::BinlogPlace& begin) const {
  return record && record->has_copied_at() && !IsBefore(record->copied_at(), begin);
}

TableRecords Tables::Own(absl::FunctionRef<bool(const v1::SyncTable&)> is_wanted) const {
  return context_.directory.Select([&](const v1::SyncTable& table) {
    return table.source() == rules_.source() && is_wanted(table);
  });
}

bool Tables::HasOtherRules(const v1::SyncTable& table) {
  if (table.state() != v1::SyncTable::COPIED) return false;
  const absl::StatusOr<rows::Mapping> mapping = MapTable(rules_, NameOf(table), table.definition());
  return !mapping.ok() || HashOf(*mapping, rules_, context_) != table.mapping();
}

absl::Status Tables::Reconcile(const Server& server, const v1::BinlogPlace& checkpoint) {
  ABSL_ASSIGN_OR_RETURN(const v1::BinlogPlace end, server.End());
  TableRecords changed;
  for (v1::SyncTable& table : Own([](const auto&) { return true; })) {
    // A place means nothing on another server, which may also lack what the snapshot had.
    const bool is_behind = table.has_copied_at() && WasCopiedBy(table, checkpoint);
    const bool is_astray = table.has_copied_at() && !is_behind && !WasCopiedBy(table, end);
    const bool is_stale = is_astray || HasOtherRules(table);
    if (!is_behind && !is_stale) continue;
    table.clear_copied_at();
    if (is_stale) table.set_state(v1::SyncTable::STALE);
    if (table.prefix().empty()) table.set_state(v1::SyncTable::FORGOTTEN);
    changed.push_back(std::move(table));
  }
  ABSL_RETURN_IF_ERROR(context_.directory.Save(changed));

  ABSL_ASSIGN_OR_RETURN(const std::vector<rows::TableName> names, server.ListTables());
  TableRecords unknown;
  for (const rows::TableName& name : names) {
    if (rules_.Includes(name) && !context_.directory.Has(IdOf(rules_.source(), name))) {
      unknown.push_back(NewRecord(rules_, name));
    }
  }
  return context_.directory.Admit(std::move(unknown));
}

absl::StatusOr<Tracked*> Tables::Find(const rows::TableName& name) {
  if (name.database.empty() || name.table.empty() || IsServersOwn(name) || !rules_.Includes(name)) {
    return nullptr;
  }
  const uint64_t id = IdOf(rules_.source(), name);
  const auto [entry, is_new] = tracked_.try_emplace(id);
  Tracked& table = entry->second;
  if (!is_new) return &table;
  table = {.id = id,
           .name = name,
           .record = context_.directory.Find(id),
           .ignored = rules_.IgnoredOf(name)};
  if (table.record && !table.record->definition().empty()) {
    // The rules need not suit one that has been dropped.
    absl::StatusOr<rows::Mapping> mapping = MapTable(rules_, name, table.record->definition());
    if (table.record->state() == v1::SyncTable::COPIED) ABSL_RETURN_IF_ERROR(mapping.status());
    if (mapping.ok()) table.mapping = *std::move(mapping);
  }
  return &table;
}

std::vector<rows::TableName> Tables::List() const {
  std::vector<rows::TableName> names;
  Own([&](const v1::SyncTable& table) {
    if (!table.prefix().empty()) names.push_back(NameOf(table));
    return false;
  });
  return names;
}

void Tables::MarkStale(Tracked& table) {
  table.is_stale = true;
  stale_.insert(table.id);
}

absl::Status Tables::Copy(const v1::BinlogPlace& place) {
  // Names that come and go must not pile up.
  TableRecords known = Own([&](const v1::SyncTable& table) {
    return table.state() == v1::SyncTable::ABSENT && table.prefix().empty() &&
           WasCopiedBy(table, place) && !stale_.contains(IdOf(table));
  });
  for (v1::SyncTable& table : known) table.set_state(v1::SyncTable::FORGOTTEN);
  TableRecords unknown;
  for (const uint64_t id : std::exchange(stale_, {})) {
    const Tracked& table = tracked_.at(id);
    if (!table.record || table.record->prefix().empty()) {
      unknown.push_back(NewRecord(rules_, table.name));
      continue;
    }
    known.push_back(*table.record);
    known.back().set_state(v1::SyncTable::STALE);
    known.back().set_must_clear(table.must_clear);
  }
  tracked_.clear();
  ABSL_RETURN_IF_ERROR(context_.directory.Save(known));
  ABSL_RETURN_IF_ERROR(context_.directory.Admit(std::move(unknown)));
  ABSL_RETURN_IF_ERROR(CopyStaleTables(context_, rules_, place));
  context_.lease.Edit(context_.index,
                      [](v1::SyncSource& source) { source.set_phase(v1::SyncSource::FOLLOWING); });
  return absl::OkStatus();
}

}  // namespace ebbkv::sync
