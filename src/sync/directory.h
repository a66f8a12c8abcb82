#pragma once

#include <ebbkv_sync.pb.h>

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "bulk/cluster.h"
#include "rows/rules.h"
#include "sync/lease.h"

namespace ebbkv::sync {

using TableRecords = std::vector<v1::SyncTable>;

inline rows::TableName NameOf(const v1::SyncTable& table) {
  return {table.database(), table.table()};
}
// With its source, for people.
std::string LabelOf(const v1::SyncTable& table);
// These are stored, as the owners of keys. Never 0.
uint64_t IdOf(const std::string& source, const rows::TableName& name);
inline uint64_t IdOf(const v1::SyncTable& table) { return IdOf(table.source(), NameOf(table)); }

// For a table that has yet to be copied.
v1::SyncTable NewRecord(const rows::Rules& rules, const rows::TableName& name);
absl::StatusOr<TableRecords> ReadRecords(bulk::Cluster& cluster, const std::string& sync);

// The records of a sync's tables, from all its sources, as the cluster has them. Thread-safe.
class Directory {
 public:
  static constexpr size_t kMaxTables = 50'000;

  // `lease` must outlive it.
  Directory(Lease& lease, const TableRecords& stored);

  std::optional<v1::SyncTable> Find(uint64_t id) const;
  bool Has(uint64_t id) const;
  // In the order of their prefixes.
  TableRecords Select(absl::FunctionRef<bool(const v1::SyncTable&)> is_wanted) const;

  absl::Status Save(std::span<const v1::SyncTable> tables);
  // Saves tables that have had no keys. AlreadyExists if the prefix of one needs a new plan, as it
  // comes to be shared or overlaps another.
  absl::Status Admit(TableRecords tables);

 private:
  Lease& lease_;
  absl::Mutex admitting_ ABSL_ACQUIRED_BEFORE(mutex_);
  mutable absl::Mutex mutex_;
  absl::flat_hash_map<uint64_t, v1::SyncTable> tables_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace ebbkv::sync
