#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "ebbkv/clock.h"
#include "ebbkv/file_system.h"
#include "ebbkv/options.h"

namespace ebbkv {

struct RecordLocation {
  bool operator==(const RecordLocation&) const = default;

  std::string partition;
  std::string file_id;
  Time instant;  // Of the commit that put it there.
};

struct RecordChange {
  std::string key;
  RecordLocation location;  // Of a delete, only the partition is set.
  bool is_delete = false;
};

struct RecordIndexOptions {
  enum class Codec : uint8_t { kNone, kSnappy, kLz4, kZstd };
  enum class TtlFrom : uint8_t { kLastUse, kPathDate };

  // Sets one from text, by the name that docs/hudi.md gives it.
  absl::Status Set(std::string_view name, std::string_view text);

  // A change to one of these four has the replica built again.
  std::string table;  // The directory that has its .hoodie.
  Codec codec = Codec::kZstd;
  // It has only the shards whose number, divided by `tasks`, leaves `task`.
  int task = 0;
  int tasks = 1;

  // For a partitioned index. Open() loads those whose path has a date in the last so many days.
  int preload_days = 0;
  Millis partition_ttl = std::chrono::days(7);
  // A partition whose path has no date goes by its last use.
  TtlFrom ttl_from = TtlFrom::kLastUse;

  int threads = 0;  // That load shards. By default, one for each core.
  int64_t cache_bytes = 256 * kMiB;
  // For the changes that have yet to be settled.
  int64_t max_pending_bytes = kGiB;
  // When false, Open() leaves a replica that was closed cleanly as it was.
  bool catch_up = true;

  // These two must outlive the index.
  const FileSystem* files = &FileSystem::Local();
  const Clock* clock = &Clock::System();
  // Called from any thread, but never twice at once, with the bytes of one load or refresh.
  std::function<void(int64_t read, int64_t total)> progress = [](int64_t, int64_t) {};
  LogSink log = [](LogLevel, std::string_view) {};
};

struct RecordIndexStats {
  int64_t records = 0;
  int64_t disk_bytes = 0;
  // Of the same shards in the table: their base files, and the log blocks after those.
  int64_t source_base_bytes = 0;
  int64_t source_log_bytes = 0;
  int64_t partitions = 0;  // That are loaded, if the index is partitioned.
  int64_t shards = 0;
  // Since it was opened: how many shards were read whole, and how many log blocks were read
  // without.
  int64_t shards_loaded = 0;
  int64_t blocks_applied = 0;
  int64_t pending_changes = 0;
};

// A local replica of the record index of an Apache Hudi table, for a writer of that table.
//
// The table is the truth, and only what it has committed is kept on disk. A writer's own changes
// lie over that, in memory, until it settles them.
//
// A partitioned index needs the `partition` of each key, and loads that when it is first named. A
// global one ignores it. No call answers that a key is absent unless it has the key's shard.
//
// Thread-safe. Errors: DataLoss for a damaged file and Unimplemented for one of an unknown form,
// each with its name; OutOfRange for a key of another task; Unavailable if a file cannot be read.
class RecordIndex {
 public:
  using Partition = std::optional<std::string_view>;
  struct Drained {
    uint64_t ticket = 0;  // Stands for these changes and all before them.
    std::vector<RecordChange> changes;
  };

  // Builds the replica, unless `directory` has one that was closed cleanly. Then it catches up.
  static absl::StatusOr<std::unique_ptr<RecordIndex>> Open(const std::string& directory,
                                                           RecordIndexOptions options);
  // Those of its last Open() that describe the replica: the table, the codec, the task and the TTL.
  static absl::StatusOr<RecordIndexOptions> OptionsOf(const std::string& directory);

  // Closes it, unless that has been done.
  ~RecordIndex();
  // Changes that have not been settled are lost. No other call may be running, or follow.
  absl::Status Close();

  bool is_partitioned() const;

  absl::StatusOr<std::optional<RecordLocation>> Get(std::string_view key, Partition partition = {});
  absl::StatusOr<std::vector<std::optional<RecordLocation>>> MultiGet(
      std::span<const std::string_view> keys, Partition partition = {});
  // The task that has its shard. In a partition that has no shards yet, any task may have the key.
  absl::StatusOr<int> TaskOf(std::string_view key, Partition partition = {});

  // Later calls see these at once. ResourceExhausted past `max_pending_bytes`.
  absl::Status Upsert(std::string_view key, RecordLocation location);
  absl::Status Delete(std::string_view key, Partition partition = {});
  // The changes since the last call, in their order, for the caller to commit with its data.
  Drained Drain();
  // Call it once the commits with the changes up to `ticket` have completed, or been given up. It
  // refreshes, and from then on the table alone says where those keys are.
  absl::Status Settle(uint64_t ticket);
  // Catches up with the commits of all writers.
  absl::Status Refresh();

  // The next five are for a partitioned index.
  absl::StatusOr<std::vector<std::string>> ListTablePartitions();
  std::vector<std::string> ListLoadedPartitions() const;
  absl::Status LoadPartition(std::string_view partition);
  // Its disk is free once the calls that are using it have returned.
  absl::Status DropPartition(std::string_view partition);
  // Drops those whose TTL has passed, as a thread of the index does each second.
  absl::Status DropExpired();

  // These two leave pending changes out, and read all that is loaded, or else the partition that is
  // named. Records come by shard.
  absl::Status ForEach(
      const std::function<absl::Status(std::string_view key, const RecordLocation&)>& visit,
      Partition partition = {});
  absl::StatusOr<RecordIndexStats> GetStats();

 private:
  struct Parts;
  explicit RecordIndex(std::unique_ptr<Parts> parts);

  std::unique_ptr<Parts> parts_;
};

}  // namespace ebbkv
