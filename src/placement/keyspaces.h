#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/btree_map.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "kv/node.h"

namespace ebbkv::placement {

struct NamedKeyspace {
  uint32_t id = 0;
  std::string name;
  std::optional<Millis> default_ttl;  // For a key that is written without one.
};

// A feed that is behind still has to name it.
struct DroppedKeyspace {
  static constexpr std::chrono::days kKeptFor{366};

  std::string name;
  Time at;  // Its keys were deleted by then.
};

// The keyspaces of API V2. DEFAULT, and Redis' databases as redis-1 to redis-15, are built in. An
// id is never used twice, so a client of a dropped keyspace cannot reach a new one. Thread-safe.
class Keyspaces {
 public:
  static constexpr size_t kMaxCreated = 10'000;

  // `node` must outlive them.
  explicit Keyspaces(kv::Node& node);

  // Learns what is stored, which other nodes may have changed. It waits, and is cheap if none has.
  absl::Status Reload();
  // Deletes the keys of the keyspaces that have gone a while ago, which this node may have written
  // before it knew. Only a cluster needs that.
  absl::Status SweepDropped();

  // These do not wait. NotFound if there is no such keyspace; Unavailable before any Reload().
  absl::StatusOr<NamedKeyspace> Find(uint32_t id) const;
  absl::StatusOr<NamedKeyspace> Find(std::string_view name) const;
  // DEFAULT and the created ones, oldest first.
  std::vector<NamedKeyspace> List() const;

  // It waits. NotFound may mean that it was dropped while there was no feed.
  absl::StatusOr<DroppedKeyspace> FindDropped(uint32_t id) const;

  // On a node alone, keeps a write that found its keyspace just before a drop from landing after
  // it.
  static void GuardWrite(uint32_t id, kv::Request& write);

  // These wait until the change is committed. Dropping deletes the keys too.
  absl::StatusOr<NamedKeyspace> Create(std::string name, std::optional<Millis> default_ttl);
  absl::Status Drop(std::string_view name);
  // FailedPrecondition if transactions have left keys in it, even deleted ones.
  absl::Status CheckNoTransactions(std::string_view name);

 private:
  static constexpr uint32_t kFirstCreatedId = kv::Keyspace::kFirstCreatedId;

  // Reloads, and gives a write that is Aborted if another node changes the keyspaces first.
  absl::StatusOr<kv::Request> BeginChange() ABSL_EXCLUSIVE_LOCKS_REQUIRED(change_mutex_);
  absl::Status Commit(kv::Request& change) ABSL_EXCLUSIVE_LOCKS_REQUIRED(change_mutex_);
  absl::Status ReloadLocked() ABSL_EXCLUSIVE_LOCKS_REQUIRED(change_mutex_);
  // Gives a time by which they were.
  absl::StatusOr<Time> DeleteKeys(uint32_t id);
  absl::Status Missing(std::string_view message) const ABSL_SHARED_LOCKS_REQUIRED(mutex_);

  kv::Node& node_;
  absl::Mutex change_mutex_;  // Taken before `mutex_`.
  uint32_t next_id_ ABSL_GUARDED_BY(change_mutex_) = kFirstCreatedId;
  std::string counters_ ABSL_GUARDED_BY(change_mutex_);  // As they were last read.
  absl::btree_map<uint32_t, Time> sweep_at_ ABSL_GUARDED_BY(change_mutex_);
  mutable absl::Mutex mutex_;
  bool loaded_ ABSL_GUARDED_BY(mutex_) = false;
  absl::btree_map<uint32_t, NamedKeyspace> by_id_ ABSL_GUARDED_BY(mutex_);
};

// For a store that nothing else is using, and whose records of keyspaces may be older than its
// keys: makes a keyspace for each later id that has keys, and gives their names.
absl::StatusOr<std::vector<std::string>> NameStrayKeyspaces(storage::Store& store);

}  // namespace ebbkv::placement
