#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "bulk/cluster.h"
#include "kv/key.h"
#include "sync/directory.h"
#include "sync/row_change.h"
#include "sync/sender.h"

namespace ebbkv::sync {

// What tables want of their shared keys, by key and table.
struct Wish {
  RowChange change;
  std::optional<Time> refused_at;  // When it first met another table's row.
  uint64_t holder = 0;             // That table.
};
using Wishes = std::map<std::pair<std::string, uint64_t>, Wish>;

// Says which table each key of a shared prefix is from, so that no table overwrites or deletes the
// row of another. A row's value has to be as import makes it, so this is kept in a keyspace of the
// sync's own, under the same key and deadline. It is written before the row, and deleted after it.
// Thread-safe.
class Owners {
 public:
  static std::string KeyspaceOf(const std::string& sync) { return "ebbkv-owners-" + sync; }
  static std::string Encode(uint64_t table);
  static uint64_t Decode(std::string_view value);

  // The first three must outlive it. `rows` is the keyspace of those.
  Owners(bulk::Cluster& cluster, Lease& lease, const Directory& directory, kv::Keyspace rows)
      : cluster_(cluster), lease_(lease), directory_(directory), rows_(std::move(rows)) {}

  // Creates the keyspace if need be. Call it before any of the rest, while no other thread does.
  absl::Status Open(const std::string& sync);
  // Between the stored keys of a row and of its owner.
  std::string OwnerKey(std::string_view row) const;
  std::string RowKey(std::string_view owner) const;
  KeyRange RangeOf(std::string_view prefix) const { return keyspace_->Range(prefix); }

  // Grants the wishes that it can, and leaves those for a key that another table holds.
  absl::Status Grant(Wishes& wishes, Sender& sender);
  // Makes the table the owner of all the rows of its prefix.
  absl::Status Adopt(const v1::SyncTable& table);
  // Deletes its rows.
  absl::Status Evict(const v1::SyncTable& table);

  // For a copy, which no other source may come between.
  absl::Status Exclusively(absl::FunctionRef<absl::Status()> work);
  // Deletes these rows, and then their owners. It empties the list.
  absl::Status Release(std::vector<std::string>& rows, Sender& sender) const;

 private:
  // By the row's key. An owner that the sync has forgotten is none.
  absl::StatusOr<absl::flat_hash_map<std::string, uint64_t>> Lookup(const Wishes& wishes) const;

  bulk::Cluster& cluster_;
  Lease& lease_;
  const Directory& directory_;
  const kv::Keyspace rows_;
  std::optional<kv::Keyspace> keyspace_;
  absl::Mutex mutex_;
};

// The report of two tables that have one key.
absl::Status Collision(std::string_view key, const v1::SyncTable& first,
                       const v1::SyncTable& second);

}  // namespace ebbkv::sync
