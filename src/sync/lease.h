#pragma once

#include <ebbkv_sync.pb.h>

#include <cstdint>
#include <span>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "bulk/cluster.h"
#include "bulk/write_window.h"
#include "sync/options.h"

namespace ebbkv::sync {

// A process's hold on its sync, and its copy of the sync's record. No write of its own is applied
// past the lease's end, and no other process gets the sync before that. FailedPrecondition means
// that one has. Thread-safe.
class Lease {
 public:
  // Both must outlive it.
  Lease(bulk::Cluster& cluster, const Options& options);

  // One attempt. It gives the process that has the sync, or else nothing.
  absl::StatusOr<std::string> Claim();
  // Whether that has renewed its lease between two attempts.
  bool has_live_rival() const { return rival_reports_ > 1; }
  // Stores the record, with these if they are given, and renews the lease.
  absl::Status Report(std::span<const v1::SyncTable> tables = {},
                      const v1::SyncRules* rules = nullptr);
  // The last report. Nothing may be under way.
  void Release(const absl::Status& outcome);

  // The sources are numbered as in the options.
  v1::SyncSource source(size_t i) const;
  void Edit(size_t i, absl::FunctionRef<void(v1::SyncSource&)> edit);
  // The copy has all that every source had then.
  Time fresh() const;
  void SetIdle(bool is_idle);

  // As of the last report.
  bool is_paused() const;
  bool is_lost() const;
  Time Now() const { return window_.Now(); }

  // As bulk::WriteWindow::Attempt(). Aborted if the lease has yet to be renewed.
  absl::Status Attempt(absl::FunctionRef<absl::Status(Time expires)> write);

 private:
  absl::Status Send(const bulk::Route& route, v1::SyncReport& report);
  void Hear(const v1::Sync& stored);

  bulk::Cluster& cluster_;
  const Options& options_;
  bulk::WriteWindow window_;
  // Only for the thread that claims.
  int64_t rival_heard_ms_ = 0;
  int rival_reports_ = 0;
  absl::Mutex reporting_ ABSL_ACQUIRED_BEFORE(mutex_);
  mutable absl::Mutex mutex_;
  v1::Sync record_ ABSL_GUARDED_BY(mutex_);
  absl::Status loss_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace ebbkv::sync
