#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/btree_map.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "kv/region.h"

namespace ebbkv::placement {

struct NamedKeyspace {
  uint32_t id = 0;
  std::string name;
  std::optional<Millis> default_ttl;  // For a key that is written without one.
};

// The keyspaces of API V2. DEFAULT, and Redis' databases as redis-1 to redis-15, are built in. An
// id is never used twice, so a client of a dropped keyspace cannot reach a new one. Thread-safe.
class Keyspaces {
 public:
  static constexpr size_t kMaxCreated = 10'000;

  // `region` must outlive them.
  static absl::StatusOr<std::unique_ptr<Keyspaces>> Load(kv::Region& region);

  // These do not wait for the disk. NotFound if there is no such keyspace.
  absl::StatusOr<NamedKeyspace> Find(uint32_t id) const;
  absl::StatusOr<NamedKeyspace> Find(std::string_view name) const;
  // DEFAULT and the created ones, oldest first.
  std::vector<NamedKeyspace> List() const;

  // Keeps a write that found its keyspace just before a drop from landing after it.
  static void GuardWrite(uint32_t id, kv::Request& write);

  // These wait until the change is committed. Dropping deletes the keys too.
  absl::StatusOr<NamedKeyspace> Create(std::string name, std::optional<Millis> default_ttl);
  absl::Status Drop(std::string_view name);

 private:
  static constexpr uint32_t kFirstCreatedId = 16;

  explicit Keyspaces(kv::Region& region);

  kv::Region& region_;
  absl::Mutex change_mutex_;  // Taken before `mutex_`.
  uint32_t next_id_ ABSL_GUARDED_BY(change_mutex_) = kFirstCreatedId;
  mutable absl::Mutex mutex_;
  absl::btree_map<uint32_t, NamedKeyspace> by_id_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace ebbkv::placement
