#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "base/key_range.h"
#include "ebbkv/options.h"
#include "ebbkv/stats.h"
#include "storage/data_dir.h"
#include "storage/disk_guard.h"
#include "storage/engine.h"
#include "storage/entry.h"
#include "storage/floor_file.h"
#include "storage/safe_point.h"
#include "storage/unflushed_writes.h"
#include "storage/write_timeline.h"

namespace ebbkv::storage {

// Sets a record of the `meta` column family, or deletes it.
struct MetaChange {
  std::string key;
  std::optional<std::string> value;
};

// The records of one data directory, and its floor. It reads no clock and judges no deadline:
// expired records are returned until a compaction drops them.
//
// Thread-safe, except that only one thread at a time may call Apply() or ApplyCommitted().
class Store {
 public:
  // A record that is passed to a visitor is valid only during the call.
  using ReadVisitor = absl::FunctionRef<void(size_t index, const Record&)>;
  using WalkVisitor = absl::FunctionRef<bool(std::string_view key, const Record&)>;

  // The most that one Read() loads.
  static constexpr int64_t kMaxReadBytes = 2 * kMaxValueBytes;

  // `env`, which tests use to inject faults, must outlive the store.
  static absl::StatusOr<std::unique_ptr<Store>> Open(const std::string& path,
                                                     const Options& options,
                                                     rocksdb::Env* env = nullptr);

  // Every entry stamped up to here is applied and synced, so a deadline at or below it has passed
  // for good. Read it before the record that it is to judge. In a member of a cluster it is only
  // the latest of many floors, and judges nothing.
  Time floor() const { return engine_->state().synced_floor.load().time(); }
  // The stamp of the last entry applied, synced or not.
  Stamp applied() const { return applied_; }

  // No snapshot below it is whole. Read it after the records that it is to vouch for.
  Stamp safe_point() const { return engine_->state().safe_point; }
  // Lets the filter drop what only lower snapshots need. OK means synced.
  absl::Status RaiseSafePoint(Stamp safe_point, Time now);

  // The newest that any region here has stored. They keep some records from being dropped.
  std::shared_ptr<const FeedTerms> feed_terms() const { return engine_->state().feed_terms(); }
  // For after tables have been ingested that may have such terms.
  absl::Status LoadFeedTerms();

  // Reads all `keys` as of one moment, and then visits, in order, those that have a record.
  // OutOfRange, before any visit, if they come to more than kMaxReadBytes.
  absl::Status Read(std::span<const std::string_view> keys, ReadVisitor visit) const;
  // The same, for keys that may be read again before they are written. It uses a cache, and so may
  // give an expired record that a compaction has dropped.
  absl::Status ReadCached(std::span<const std::string_view> keys, ReadVisitor visit) const;

  // Visits records in key order until `visit` returns false or a few milliseconds of work are
  // done, so that no reader keeps replaced tables on disk. Narrows `range` to what it has not
  // covered; the range is empty once it is exhausted.
  // `may_begin` is asked once the state that the walk sees is fixed. If false, nothing is covered.
  absl::Status Walk(
      KeyRange& range, WalkVisitor visit, Direction direction = Direction::kForward,
      absl::FunctionRef<bool()> may_begin = [] { return true; }) const;

  // OK means applied, and synced if the sync mode or the entry asks for that. After an error the
  // effects are not visible, but may be after a crash; its table may be at once. Stamps must rise.
  absl::Status Apply(const Entry& entry);
  // For a member of a cluster: applies an entry that a log holds already, and `changes` with it.
  // Stamps may come in any order. A crash loses only a suffix of the calls since the last sync.
  // The caller has ingested its table.
  absl::Status ApplyCommitted(const Entry& entry, std::span<const MetaChange> changes, bool sync);
  // For a table that is about to be ingested: counts its bytes, and dates what it replaces.
  void NoteIngest(Time now, int64_t record_bytes, int64_t file_bytes);
  // Syncs the entries applied so far, raising the floor.
  absl::Status Sync();
  Headroom MeasureHeadroom() const;

  // Why writes have stopped, or OK.
  absl::Status failure() const { return engine_->state().failure(); }
  // Moves the memtables to tables, which frees the WAL, unless they would not fit on the disk.
  // After a failure, success resumes writes.
  absl::Status Flush();

  // About what the keys and records in `ranges` take, dead ones included, without reading them.
  // Those in tables count `inflation` times their size there.
  int64_t EstimateBytes(std::span<const KeyRange> ranges, double inflation) const;
  // About what they take in tables.
  int64_t EstimateTableBytes(const KeyRange& range) const;
  // The size of the tables before compression, over that after.
  double MeasureInflation() const;

  // What the memtables and the block cache hold.
  int64_t MemoryBytes() const;

  // Chosen at random when the directory was created, and never 0.
  absl::StatusOr<uint64_t> Identity() const;

  // Readies the directory for the record under kMemberKey. Call it as Apply().
  absl::Status PrepareForMembership();
  // True once a record has been written under kMemberKey.
  bool is_member() const { return engine_->state().is_member; }
  rocksdb::Env& env() const;
  // Makes new names in the data directory survive a power loss.
  absl::Status SyncNames() const;
  RangeFloors& range_floors() const { return engine_->state().range_floors; }

  // For the reclaimer.
  Engine& engine() const { return *engine_; }
  const DiskGuard& disk() const { return disk_; }
  const std::string& path() const { return dir_->path(); }
  UnflushedWrites::Report DescribeUnflushed() const;
  Inflow inflow() const;
  WriteTimeline timeline() const;
  Rises safe_point_rises() const { return safe_point_file_->rises(); }
  BytesWritten written() const;

 private:
  Store(std::unique_ptr<DataDir> dir, Options options, rocksdb::Env& env);

  absl::Status Recover(rocksdb::Env& env);
  absl::Status Write(const Entry& entry, Stamp stamp, std::span<const MetaChange> changes,
                     bool sync);
  absl::Status RaiseFloor(Stamp stamp);

  const Options options_;
  const std::unique_ptr<DataDir> dir_;
  const DiskGuard disk_;
  std::unique_ptr<FloorFile> floor_file_;
  std::unique_ptr<SafePointFile> safe_point_file_;
  std::unique_ptr<Engine> engine_;
  std::atomic<Stamp> applied_;
  // The WAL may hold an entry that failed, and a crash would apply it. Until a flush discards it,
  // no floor may promise that a key which it has read, and perhaps renewed, is expired.
  std::atomic<Time> floor_limit_ = Time::max();
  std::atomic<int64_t> wal_bytes_ = 0;
  bool policy_stored_ = false;

  mutable absl::Mutex mutex_;
  mutable UnflushedWrites unflushed_ ABSL_GUARDED_BY(mutex_);
  WriteTimeline timeline_ ABSL_GUARDED_BY(mutex_);
  bool timeline_changed_ ABSL_GUARDED_BY(mutex_) = false;  // Since it was last written.
  int64_t ingested_bytes_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace ebbkv::storage
