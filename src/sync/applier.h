#pragma once

#include <cstdint>
#include <thread>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/synchronization/mutex.h"
#include "sync/context.h"
#include "sync/position.h"
#include "sync/row_change.h"
#include "sync/sender.h"

namespace ebbkv::sync {

// Writes one source's changes on a thread of its own. All that arrive while a batch is being
// written make the next, which has only the last change of each key, and so can be written in any
// order. The source's checkpoint moves once a batch is whole. One thread uses it.
class Applier {
 public:
  // `context` must outlive it.
  Applier(const SourceContext& context, Position position);
  // Writes what is left.
  ~Applier();

  // Takes the changes, which came from `rows` rows. It waits while the next batch is full.
  absl::Status Add(std::vector<RowChange>& changes, int64_t rows);
  // The same, for those that end a transaction. `fresh` is when the source had just these.
  absl::Status Commit(std::vector<RowChange>& changes, int64_t rows, Time fresh,
                      absl::FunctionRef<void(Position&)> advance);
  absl::Status Drain();
  // After Drain(), for a table that is about to be copied: its changes that still wait are dropped.
  void Forget(uint64_t table);

 private:
  struct Batch {
    std::vector<RowChange> changes;
    int64_t bytes = 0;
    int64_t rows = 0;
    bool is_due = false;
  };

  void Work();
  absl::Status Write(std::vector<RowChange> changes);
  // Empty if no change waits. It fails once one has waited in vain.
  absl::StatusOr<std::string> DescribeContest(const v1::SyncCheckpoint& end) const;

  const SourceContext& context_;
  Sender sender_;
  Wishes waiting_;  // The checkpoint stays before these.
  absl::Mutex mutex_;
  Batch next_ ABSL_GUARDED_BY(mutex_);
  Position position_ ABSL_GUARDED_BY(mutex_);
  Time fresh_ ABSL_GUARDED_BY(mutex_);
  bool is_writing_ ABSL_GUARDED_BY(mutex_) = false;
  bool is_ending_ ABSL_GUARDED_BY(mutex_) = false;
  absl::Status failure_ ABSL_GUARDED_BY(mutex_);
  std::jthread thread_;
};

}  // namespace ebbkv::sync
