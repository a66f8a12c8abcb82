#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "base/time.h"
#include "ebbkv/options.h"
#include "storage/feed_terms.h"
#include "storage/range_floors.h"
#include "storage/table_summary.h"

namespace rocksdb {
class ColumnFamilyHandle;
struct ColumnFamilyOptions;
class DB;
class Env;
class WalFilter;
}  // namespace rocksdb

namespace ebbkv::storage {

class RecordCache;

// The keys of the `meta` column family.
inline constexpr std::string_view kFloorKey = "floor";
inline constexpr std::string_view kTimelineKey = "timeline";
inline constexpr std::string_view kPolicyKey = "policy";
// Only a member of a cluster has this one, and others that `cluster` names.
inline constexpr std::string_view kMemberKey = "member";

// What we share with the hooks that RocksDB calls on its own threads. Thread-safe.
struct EngineState {
  std::atomic<Stamp> synced_floor;
  std::atomic<Stamp> safe_point;
  // In a member of a cluster, the filter goes by these instead.
  std::atomic<bool> is_member = false;
  RangeFloors range_floors;
  SampledKeys sampled_keys;
  std::atomic<rocksdb::DB*> syncs_closed_wals = nullptr;
  std::atomic<uint64_t> flushed_sequence = 0;
  std::atomic<int64_t> flush_bytes = 0;
  std::atomic<int64_t> compaction_bytes = 0;

  // Why RocksDB takes no writes, or OK.
  absl::Status failure() const;
  void set_failure(absl::Status failure);

  // The newest that any region here has stored. Read it after the floor that it qualifies.
  std::shared_ptr<const FeedTerms> feed_terms() const;
  void AdoptFeedTerms(std::string_view record);

 private:
  mutable absl::Mutex mutex_;
  absl::Status failure_ ABSL_GUARDED_BY(mutex_);
  std::shared_ptr<const FeedTerms> feed_terms_ ABSL_GUARDED_BY(mutex_) =
      std::make_shared<FeedTerms>();
};

// Adds the keys that a table file has sampled, so that later tables mark them.
absl::Status AddSamplesOf(const std::string& table, rocksdb::Env& env, uint64_t sequence,
                          SampledKeys& sampled_keys);

// All that shapes the table files of the data. `state` must outlive what is made with them.
rocksdb::ColumnFamilyOptions TableOptions(Compression compression, EngineState& state);

// An open RocksDB with our hooks in it. Only `storage` uses this.
//
// Our own records live in a second column family. Among the data, the floor that every write
// updates would make every new table overlap all the others.
class Engine {
 public:
  // `env` must outlive the engine. With `lazy_wal`, a power loss takes a suffix of the writes that
  // were not synced, and never some from their middle.
  static absl::StatusOr<std::unique_ptr<Engine>> Open(const std::string& path,
                                                      const Options& options, rocksdb::Env& env,
                                                      bool lazy_wal);
  // Changes nothing, and works beside a running node. `wal_reader` is shown each batch in the WAL,
  // during this call.
  static absl::StatusOr<std::unique_ptr<Engine>> OpenReadOnly(const std::string& path,
                                                              rocksdb::WalFilter& wal_reader);
  ~Engine();

  rocksdb::DB& db() const { return *db_; }
  rocksdb::ColumnFamilyHandle* data() const { return families_[0]; }
  rocksdb::ColumnFamilyHandle* meta() const { return families_[1]; }
  EngineState& state() { return state_; }
  // Every write to the data has to tell it. An engine that is read-only has none.
  RecordCache& records() const { return *records_; }

  // Links those files into the data, above all that is there.
  absl::Status Ingest(const std::vector<std::string>& tables);

  // Does what `lazy_wal` does for an engine that was opened without it, at the price of a sync in
  // the write that fills a memtable.
  void SyncEachClosedWal() { state_.syncs_closed_wals = db_.get(); }

  // Empty if the record has never been written.
  absl::StatusOr<std::string> ReadMeta(std::string_view key) const;
  // The values of the records whose keys start with `prefix`.
  absl::StatusOr<std::vector<std::string>> ListMeta(std::string_view prefix) const;

 private:
  Engine();

  EngineState state_;
  std::unique_ptr<RecordCache> records_;
  std::unique_ptr<rocksdb::DB> db_;
  std::vector<rocksdb::ColumnFamilyHandle*> families_;
};

}  // namespace ebbkv::storage
