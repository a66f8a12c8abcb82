#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/container/btree_map.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "bulk/batch.h"
#include "bulk/cluster.h"
#include "bulk/mandate.h"
#include "bulk/notes.h"
#include "bulk/progress.h"
#include "bulk/splitter.h"
#include "bulk/task_group.h"
#include "bulk/verifier.h"

namespace ebbkv::bulk {

struct LoadOptions {
  static constexpr int64_t kMinMemory = 128 * kMiB;

  int64_t memory = kGiB;  // For the whole process.
  bool verify = true;
};

// Puts rows into a cluster as table files, and checks that they are there. What an earlier run of
// the job has loaded, it only checks. One thread uses it.
class Loader {
 public:
  // It takes at most a quarter of `options.memory`. A Job has to have been committed.
  Loader(Cluster& cluster, Mandate& mandate, Progress& progress, const SplitPlan& plan,
         const LoadOptions& options);

  absl::Status Start(const Notes& notes);
  // Within a keyspace, keys have to rise.
  absl::Status Add(const Row& row);
  // Stores `notes` once all is loaded, and ends the job, as done unless a key differs from its row.
  // That is DataLoss.
  absl::Status Finish(const Notes& notes);

  // Of the rows added, those that an earlier run had loaded.
  int64_t resumed_keys() const { return resumed_keys_; }

 private:
  void BeginBatch(const Row& first);
  absl::Status SendBatch();
  absl::Status Load(Rows rows, bool is_loaded);
  // Gives the rows that are now loaded, which are some of the first.
  absl::StatusOr<Rows> Ingest(Rows rows);
  absl::Status EraseReceipts();

  Cluster& cluster_;
  Mandate& mandate_;
  Progress& progress_;
  Splitter splitter_;
  const bool verifies_;
  const int64_t batch_bytes_;

  absl::btree_map<std::string, std::string> loaded_;  // Ranges of earlier runs, by their start.
  int64_t resumed_keys_ = 0;
  std::optional<Batch> batch_;
  KeyRange batch_range_;  // A batch lies in one keyspace, and is loaded all or not at all.
  bool batch_is_loaded_ = false;

  absl::Mutex mutex_;
  v1::Keys receipts_ ABSL_GUARDED_BY(mutex_);
  Differences differences_ ABSL_GUARDED_BY(mutex_);
  TaskGroup tasks_;
};

}  // namespace ebbkv::bulk
