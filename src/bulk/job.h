#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/synchronization/mutex.h"
#include "bulk/cluster.h"
#include "bulk/mandate.h"
#include "bulk/progress.h"

namespace ebbkv::bulk {

// The record that a cluster keeps of an import, an export, a backup or a restore. The dashboard
// shows it, and a later run resumes from it. Thread-safe.
class Job final : public Mandate {
 public:
  struct Name {
    std::string kind;
    std::string subject;  // Its paths.
    // Whether another run with this kind and subject is the same job.
    bool resumable = false;
    bool restart = false;  // Begin anew all the same.
  };

  // Reports `progress` while `work` runs, and then how that has ended, which it returns.
  static absl::Status Run(Cluster& cluster, const Name& name, Progress& progress,
                          absl::FunctionRef<absl::Status(Job&)> work);

  bool resumed() const override { return begun_.has_fingerprint(); }
  // These two are the first run's.
  uint64_t run() const override { return begun_.run(); }
  Time began() const { return FromUnixMillis(begun_.began_ms()); }
  std::string_view how_to_restart() const override {
    return begun_.kind() == "restore" ? "empty the cluster first" : "add --restart";
  }

  // Call it before the first change, with a hash of all that is to be loaded. It refuses to resume
  // a run that had another.
  absl::Status Commit(uint64_t fingerprint);
  // Fails once another process has taken the job over.
  absl::Status CheckOwned() const;
  absl::Status Attempt(absl::FunctionRef<absl::Status(Deadline)> write) override;
  // Run() does it if `work` has not.
  absl::Status End(const absl::Status& outcome) override;

 private:
  Job(Cluster& cluster, Progress& progress, v1::Job begun);

  v1::Job Report() const;
  void Beat();

  Cluster& cluster_;
  Progress& progress_;
  const v1::Job begun_;
  mutable absl::Mutex mutex_;
  absl::Status owned_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace ebbkv::bulk
