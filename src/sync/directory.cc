#include "sync/directory.h"

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "storage/digest.h"

namespace ebbkv::sync {

std::string LabelOf(const v1::SyncTable& table) {
  return absl::StrCat(NameOf(table).ToString(), table.source().empty() ? "" : " of ",
                      table.source());
}

uint64_t IdOf(const std::string& source, const rows::TableName& name) {
  return storage::Checksum(source + '\0' + name.database + '\0' + name.table) | 1;
}

v1::SyncTable NewRecord(const rows::Rules& rules, const rows::TableName& name) {
  v1::SyncTable table;
  table.set_source(rules.source());
  table.set_database(name.database);
  table.set_table(name.table);
  table.set_prefix(rules.PrefixOf(name));
  return table;
}

absl::StatusOr<TableRecords> ReadRecords(bulk::Cluster& cluster, const std::string& sync) {
  TableRecords tables;
  v1::SyncTablesRequest request;
  request.set_name(sync);
  do {
    ABSL_ASSIGN_OR_RETURN(const auto page,
                          cluster.Ask<v1::SyncTables>("Syncs/ListTables", request));
    tables.insert(tables.end(), page.tables().begin(), page.tables().end());
    request.set_after(page.next());
  } while (!request.after().empty());
  return tables;
}

Directory::Directory(Lease& lease, const TableRecords& stored) : lease_(lease) {
  for (const v1::SyncTable& table : stored) tables_[IdOf(table)] = table;
}

std::optional<v1::SyncTable> Directory::Find(uint64_t id) const {
  const absl::MutexLock lock(mutex_);
  const auto found = tables_.find(id);
  return found != tables_.end() ? std::optional(found->second) : std::nullopt;
}

bool Directory::Has(uint64_t id) const {
  const absl::MutexLock lock(mutex_);
  return tables_.contains(id);
}

TableRecords Directory::Select(absl::FunctionRef<bool(const v1::SyncTable&)> is_wanted) const {
  TableRecords selected;
  const absl::MutexLock lock(mutex_);
  for (const auto& [id, table] : tables_) {
    if (is_wanted(table)) selected.push_back(table);
  }
  std::ranges::sort(selected, {}, [](const v1::SyncTable& table) {
    return std::tie(table.prefix(), table.source(), table.database(), table.table());
  });
  return selected;
}

absl::Status Directory::Save(std::span<const v1::SyncTable> tables) {
  if (tables.empty()) return absl::OkStatus();
  {
    const absl::MutexLock lock(mutex_);
    const auto is_new = [&](const v1::SyncTable& table) ABSL_SHARED_LOCKS_REQUIRED(mutex_) {
      return !tables_.contains(IdOf(table));
    };
    if (tables_.size() + std::ranges::count_if(tables, is_new) > kMaxTables) {
      return absl::InvalidArgumentError(absl::StrCat(
          "a sync can have ", kMaxTables, " tables; --exclude some, and give those another sync"));
    }
  }
  ABSL_RETURN_IF_ERROR(lease_.Report(tables));
  const absl::MutexLock lock(mutex_);
  for (const v1::SyncTable& table : tables) {
    if (table.state() == v1::SyncTable::FORGOTTEN) {
      tables_.erase(IdOf(table));
    } else {
      tables_[IdOf(table)] = table;
    }
  }
  return absl::OkStatus();
}

absl::Status Directory::Admit(TableRecords tables) {
  if (tables.empty()) return absl::OkStatus();
  const absl::MutexLock turn(admitting_);
  std::map<std::string, bool> taken;  // Whether each prefix is shared already.
  {
    const absl::MutexLock lock(mutex_);
    for (const auto& [id, table] : tables_) {
      if (!table.prefix().empty()) {
        taken.try_emplace(table.prefix(), true).first->second &= table.shared();
      }
    }
  }
  bool needs_plan = false;
  for (v1::SyncTable& table : tables) {
    const auto [entry, is_free] = taken.try_emplace(table.prefix(), false);
    table.set_shared(!is_free);
    const auto next = std::next(entry);
    needs_plan |= (!is_free && !entry->second) ||
                  (next != taken.end() && next->first.starts_with(entry->first)) ||
                  (entry != taken.begin() && entry->first.starts_with(std::prev(entry)->first));
  }
  ABSL_RETURN_IF_ERROR(Save(tables));
  return needs_plan ? absl::AlreadyExistsError("a new table has the keys of another")
                    : absl::OkStatus();
}

}  // namespace ebbkv::sync
