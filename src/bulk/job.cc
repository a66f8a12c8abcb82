#include "bulk/job.h"

#include <utility>

#include "absl/random/random.h"
#include "absl/strings/str_cat.h"
#include "base/periodic_thread.h"
#include "storage/digest.h"

namespace ebbkv::bulk {
namespace {

constexpr size_t kMaxReportedBytes = 1024;

}  // namespace

absl::Status Job::Run(Cluster& cluster, const Name& name, Progress& progress,
                      absl::FunctionRef<absl::Status(Job&)> work) {
  v1::JobStart start;
  start.set_restart(name.restart);
  v1::Job& record = *start.mutable_job();
  record.set_kind(name.kind);
  record.set_subject(name.subject.substr(0, kMaxReportedBytes));
  record.set_owner(absl::Uniform<uint64_t>(absl::BitGen()));
  const uint64_t id = name.resumable ? storage::Checksum(name.kind + name.subject) : record.owner();
  record.set_id(absl::StrCat(absl::Hex(id, absl::kZeroPad16)));
  ABSL_ASSIGN_OR_RETURN(auto begun, cluster.Ask<v1::Job>("Bulk/BeginJob", start));

  Job job(cluster, progress, std::move(begun));
  const PeriodicThread heart("job", std::chrono::seconds(1), [&] { job.Beat(); });
  absl::Status outcome = work(job);
  job.End(outcome).IgnoreError();  // The work stands, though the record says ABANDONED.
  return outcome;
}

Job::Job(Cluster& cluster, Progress& progress, v1::Job begun)
    : cluster_(cluster), progress_(progress), begun_(std::move(begun)) {}

absl::Status Job::Commit(uint64_t fingerprint) {
  if (resumed() && begun_.fingerprint() != fingerprint) {
    return absl::FailedPreconditionError(absl::StrCat(
        "an unfinished ", begun_.kind(),
        " of these paths had other rows, deadlines or another keyspace, and its keys stay; run it "
        "as it was to resume it. To begin anew, ",
        how_to_restart()));
  }
  v1::Job report = Report();
  report.set_fingerprint(fingerprint);
  return cluster_.Ask("Bulk/UpdateJob", report).status();
}

absl::Status Job::CheckOwned() const {
  const absl::MutexLock lock(mutex_);
  return owned_;
}

absl::Status Job::Attempt(absl::FunctionRef<absl::Status(Deadline)> write) {
  ABSL_RETURN_IF_ERROR(CheckOwned());
  return write(std::nullopt);
}

absl::Status Job::End(const absl::Status& outcome) {
  v1::Job report = Report();
  report.set_state(outcome.ok() ? v1::Job::DONE : v1::Job::FAILED);
  report.set_error(outcome.message().substr(0, kMaxReportedBytes));
  // A job that has failed for want of a cluster should not wait for it again.
  return outcome.ok() ? cluster_.Ask("Bulk/UpdateJob", report).status()
                      : cluster_.Tell("Bulk/UpdateJob", report);
}

v1::Job Job::Report() const {
  const Progress::State state = progress_.state();
  v1::Job report = begun_;
  report.set_phase(state.phase);
  report.set_done_bytes(state.done_bytes);
  report.set_total_bytes(state.total_bytes);
  report.set_bytes_per_second(state.bytes_per_second);
  report.set_keys(state.keys);
  return report;
}

void Job::Beat() {
  const absl::Status status = cluster_.Tell("Bulk/UpdateJob", Report());
  const absl::MutexLock lock(mutex_);
  if (absl::IsFailedPrecondition(status)) owned_ = status;
}

}  // namespace ebbkv::bulk
