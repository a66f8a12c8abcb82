#include "import/importer.h"

#include <algorithm>
#include <thread>
#include <utility>
#include <vector>

#include "absl/status/status_macros.h"
#include "absl/strings/str_join.h"
#include "bulk/file.h"
#include "bulk/job.h"
#include "bulk/loader.h"
#include "bulk/notes.h"
#include "bulk/target.h"
#include "import/catalog.h"
#include "import/reader.h"

namespace ebbkv::import {
namespace {

constexpr int64_t kMemoryPerThread = 32 * kMiB;

int ThreadsFor(const Options& options) {
  const int64_t wanted =
      options.threads > 0 ? options.threads : std::thread::hardware_concurrency();
  return static_cast<int>(std::clamp<int64_t>(wanted, 1, options.load.memory / kMemoryPerThread));
}

Deadline DefaultDeadline(const Options& options, const bulk::Target& target, Time began) {
  const Millis ttl = options.ttl.value_or(target.default_ttl.value_or(kForever));
  return ttl == kForever ? Deadline() : began + ttl;
}

// One run, from the files to the cluster.
class Importer {
 public:
  Importer(const Options& options, const Inputs& inputs, const bulk::Target& target, Time began,
           Time now, int64_t region_bytes, bulk::Progress& progress)
      : options_(options),
        inputs_(inputs),
        progress_(progress),
        reading_{options, progress, target.keyspace,
                 began,   now,      DefaultDeadline(options, target, began)},
        catalog_(options.rules),
        sorter_(options.temp_dir, options.load.memory, ThreadsFor(options)),
        plan_(region_bytes) {}

  absl::Status Check(Outcome& outcome) {
    progress_.BeginPhase("reading", inputs_.total_bytes());
    ABSL_RETURN_IF_ERROR(ReadInputs(inputs_, reading_, catalog_, ThreadsFor(options_), sorter_));
    progress_.BeginPhase("sorting", 0);
    ABSL_RETURN_IF_ERROR(sorter_.Finish());
    ABSL_ASSIGN_OR_RETURN(outcome.survey, Survey::Take(sorter_, inputs_, reading_, plan_));
    outcome.tables = catalog_.tables();
    outcome.positions = catalog_.positions();
    return absl::OkStatus();
  }

  absl::Status Load(bulk::Cluster& cluster, bulk::Job& job, Outcome& outcome) {
    const Survey& survey = outcome.survey;
    ABSL_RETURN_IF_ERROR(job.Commit(survey.fingerprint));
    progress_.BeginPhase("loading", survey.bytes);
    bulk::Loader loader(cluster, job, progress_, plan_, options_.load);
    const bulk::Notes notes = catalog_.ToNotes(reading_);
    ABSL_RETURN_IF_ERROR(loader.Start(notes));
    const auto add = [&](const bulk::SortedRow& row) {
      return HasPassed(row.record.deadline, reading_.now) ? absl::OkStatus() : loader.Add(row);
    };
    ABSL_RETURN_IF_ERROR(survey.duplicates == 0 ? sorter_.Visit(/*with_values=*/true, add)
                                                : VisitChosen(sorter_, options_.duplicates,
                                                              /*with_values=*/true, add));
    ABSL_RETURN_IF_ERROR(loader.Finish(notes));
    outcome.resumed_keys = loader.resumed_keys();
    return absl::OkStatus();
  }

 private:
  const Options& options_;
  const Inputs& inputs_;
  bulk::Progress& progress_;
  Reading reading_;
  Catalog catalog_;
  bulk::Sorter sorter_;
  bulk::SplitPlan plan_;
};

}  // namespace

absl::StatusOr<Outcome> Import(const Options& options, bulk::Cluster* cluster,
                               bulk::Progress& progress) {
  ABSL_ASSIGN_OR_RETURN(const Inputs inputs, FindInputs(options.paths, progress));
  bulk::Target target;
  if (cluster != nullptr) {
    ABSL_ASSIGN_OR_RETURN(target, bulk::Target::Find(*cluster, options.keyspace));
  }
  Outcome outcome;
  if (options.dry_run || cluster == nullptr) {
    const Time now =
        cluster != nullptr ? cluster->Now() : FromUnixMillis(absl::ToUnixMillis(absl::Now()));
    ABSL_RETURN_IF_ERROR(Importer(options, inputs, target, now, now, 0, progress).Check(outcome));
    return outcome;
  }

  std::vector<std::string> paths = options.paths;
  for (std::string& path : paths) path = bulk::FullPath(path);
  const bulk::Job::Name name{"import", absl::StrJoin(paths, " "), inputs.are_files(),
                             options.restart};
  ABSL_RETURN_IF_ERROR(
      bulk::Job::Run(*cluster, name, progress, [&](bulk::Job& job) -> absl::Status {
        Importer importer(options, inputs, target, job.began(), cluster->Now(),
                          cluster->region_bytes(), progress);
        ABSL_RETURN_IF_ERROR(importer.Check(outcome));
        return importer.Load(*cluster, job, outcome);
      }));
  return outcome;
}

}  // namespace ebbkv::import
