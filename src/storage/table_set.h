#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "storage/census.h"
#include "storage/compaction_job.h"
#include "storage/store.h"

namespace ebbkv::storage {

// A store's table files: what they hold, and compacting chosen ones. Thread-safe.
class TableSet {
 public:
  // `store` must outlive it.
  explicit TableSet(const Store& store) : store_(store), engine_(store.engine()) {}

  // Cheap while no table has changed.
  absl::StatusOr<std::shared_ptr<const Census>> TakeCensus();

  // Runs `job`, which refers to `census`, and returns the numbers of the new tables.
  // Aborted if its tables have been taken by another compaction since.
  absl::StatusOr<std::vector<uint64_t>> Compact(const Census& census, const CompactionJob& job);
  // Deletes the tables that a read or a census still held when their compaction ended. RocksDB
  // leaves them to its next flush or compaction, which on an idle store never comes.
  void DeleteReplaced();
  // Ends all compactions, running and future, RocksDB's own included.
  void Cancel();

  // Switches RocksDB's own compactions on or off.
  void AllowOrdinaryCompactions(bool allowed);

 private:
  absl::Status AttachSummaries(std::vector<Table>& tables, const Rises& rises)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void ForgetGoneSamples(const std::vector<Table>& tables);

  const Store& store_;
  Engine& engine_;
  std::atomic<bool> ordinary_compactions_allowed_ = true;

  absl::Mutex mutex_;
  std::shared_ptr<const Census> census_ ABSL_GUARDED_BY(mutex_) = std::make_shared<Census>();
  Stamp safe_point_ ABSL_GUARDED_BY(mutex_);  // As of the census.
};

}  // namespace ebbkv::storage
