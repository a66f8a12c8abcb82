#include "admin/jobs.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "kv/receipt.h"

namespace ebbkv::admin {
namespace {

constexpr std::string_view kJobPrefix = "job/";
constexpr std::string_view kNotePrefix = "note/";
constexpr std::chrono::seconds kAbandonedAfter{15};
constexpr size_t kMaxListedJobs = 100;

kv::Key MetadataKey(std::string_view prefix, std::string_view name) {
  return {kv::Keyspace::Metadata(), absl::StrCat(prefix, name)};
}

// Stores what `change` makes of a job, given the stored one, which may be empty.
absl::StatusOr<v1::Job> ChangeJob(
    kv::Gateway& keys, const std::string& id,
    absl::FunctionRef<absl::StatusOr<v1::Job>(const v1::Job& stored, Time now)> change) {
  const kv::Key key = MetadataKey(kJobPrefix, id);
  kv::Request read{.commands = {kv::Get{key}}};
  keys.Call(read);
  ABSL_RETURN_IF_ERROR(read.status);
  const kv::Result& old = read.results.front();
  v1::Job stored;
  if (!stored.ParseFromString(old.value)) stored.Clear();

  ABSL_ASSIGN_OR_RETURN(v1::Job job, change(stored, read.now));
  job.set_updated_ms(ToUnixMillis(read.now));
  // Raising the floor syncs it in every mode, as the receipts are.
  kv::Request write{.commands = {kv::Put{.key = key,
                                         .value = job.SerializeAsString(),
                                         .expiry = kv::Expiry::After(kv::Receipt::kLifetime),
                                         .when = old.found ? kv::When::kEqual : kv::When::kAbsent,
                                         .expected = old.value},
                                 kv::RaiseFloor()}};
  keys.Call(write);
  ABSL_RETURN_IF_ERROR(write.status);
  if (write.results.front().applied) return job;
  return absl::AbortedError("the job has changed meanwhile; try again");
}

}  // namespace

absl::StatusOr<v1::Job> BeginJob(kv::Gateway& keys, const v1::JobStart& start) {
  return ChangeJob(keys, start.job().id(), [&](const v1::Job& stored, Time now) {
    v1::Job job = start.job();
    job.set_began_ms(ToUnixMillis(now));
    job.set_run(job.owner());
    if (stored.has_fingerprint() && stored.state() != v1::Job::DONE && !start.restart()) {
      job.set_began_ms(stored.began_ms());
      job.set_run(stored.run());
      job.set_fingerprint(stored.fingerprint());
    }
    return job;
  });
}

absl::Status UpdateJob(kv::Gateway& keys, v1::Job job) {
  const auto replace = [&](const v1::Job& stored, Time) -> absl::StatusOr<v1::Job> {
    if (stored.owner() != job.owner()) {
      return absl::FailedPreconditionError(absl::StrCat("another run of the same ", job.kind(),
                                                        " has taken over; let that one finish"));
    }
    // An update that was given up on can arrive after a later one.
    if (stored.state() != v1::Job::RUNNING) return stored;
    if (stored.has_fingerprint()) job.set_fingerprint(stored.fingerprint());
    return job;
  };
  return ChangeJob(keys, job.id(), replace).status();
}

absl::StatusOr<v1::JobList> ReadJobs(kv::Gateway& keys) {
  kv::Request read{.commands = {kv::Scan{.range = kv::Keyspace::Metadata().Range(kJobPrefix),
                                         .with_values = true}}};
  keys.Call(read);
  ABSL_RETURN_IF_ERROR(read.status);
  std::vector<v1::Job> jobs;
  for (const kv::Row& row : read.results.front().rows) {
    v1::Job job;
    if (!job.ParseFromString(row.value)) continue;
    const bool is_silent = read.now - FromUnixMillis(job.updated_ms()) > kAbandonedAfter;
    if (job.state() == v1::Job::RUNNING && is_silent) job.set_state(v1::Job::ABANDONED);
    jobs.push_back(std::move(job));
  }
  std::ranges::sort(jobs, std::greater(), [](const v1::Job& job) {
    return std::pair(job.state() == v1::Job::RUNNING, job.began_ms());
  });
  jobs.resize(std::min(jobs.size(), kMaxListedJobs));
  v1::JobList list;
  list.mutable_jobs()->Assign(jobs.begin(), jobs.end());
  return list;
}

absl::Status PutNotes(kv::Gateway& keys, const v1::Notes& notes) {
  kv::Request write;
  for (const v1::Note& note : notes.notes()) {
    const kv::Key key = MetadataKey(kNotePrefix, note.name());
    write.commands.push_back(note.json().empty() ? kv::Command(kv::Erase{key})
                                                 : kv::Put{key, note.json()});
  }
  write.commands.emplace_back(kv::RaiseFloor());
  keys.Call(write);
  return write.status;
}

absl::StatusOr<v1::Notes> ReadNotes(kv::Gateway& keys, std::string_view after) {
  KeyRange range = kv::Keyspace::Metadata().Range(kNotePrefix);
  range.ResumeAfter(MetadataKey(kNotePrefix, after).stored, Direction::kForward);
  kv::Request read{.commands = {kv::Scan{.range = range, .max_bytes = kMiB, .with_values = true}}};
  keys.Call(read);
  ABSL_RETURN_IF_ERROR(read.status);
  v1::Notes notes;
  for (kv::Row& row : read.results.front().rows) {
    v1::Note& note = *notes.add_notes();
    note.set_name(row.key.substr(kNotePrefix.size()));
    note.set_json(std::move(row.value));
  }
  return notes;
}

}  // namespace ebbkv::admin
