#include "feed/replay.h"

#include <algorithm>
#include <filesystem>
#include <utility>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "backup/directory.h"
#include "base/units.h"
#include "bulk/file.h"
#include "bulk/job.h"
#include "feed/copier.h"
#include "storage/digest.h"

namespace ebbkv::feed {
namespace {

std::string TimeOf(Stamp stamp) { return FormatTime(stamp.time()); }

int64_t SizeOf(const EventFile& file) {
  std::error_code ignored;  // Reading it says more.
  return std::max<int64_t>(static_cast<int64_t>(std::filesystem::file_size(file.path, ignored)), 0);
}

absl::StatusOr<std::vector<EventFile>> FindFiles(const std::vector<std::string>& paths) {
  std::vector<EventFile> files;
  for (const std::string& path : paths) {
    std::error_code ignored;
    const std::optional<EventFile> file = EventFile::At(bulk::FullPath(path));
    if (file) {
      files.push_back(*file);
    } else if (std::filesystem::is_regular_file(path, ignored)) {
      return absl::InvalidArgumentError(absl::StrCat(
          path, " is not named like a feed's file; give it back its name, as NAME-00000001.jsonl"));
    } else {
      ABSL_ASSIGN_OR_RETURN(const auto listed, ListEventFiles(bulk::FullPath(path)));
      files.insert(files.end(), listed.begin(), listed.end());
    }
  }
  if (files.empty()) {
    return absl::NotFoundError("--changes has no file of a feed; give the directory of its --to");
  }
  const auto stranger = std::ranges::find_if(
      files, [&](const EventFile& file) { return file.feed != files.front().feed; });
  if (stranger != files.end()) {
    return absl::InvalidArgumentError(absl::StrCat("the files are of the feeds ",
                                                   files.front().feed, " and ", stranger->feed,
                                                   "; give those of one"));
  }
  std::ranges::sort(files, {}, &EventFile::sequence);
  files.erase(std::ranges::unique(files, {}, &EventFile::path).begin(), files.end());
  return files;
}

// Follows how far the files that it has been given reach without a gap.
class Coverage {
 public:
  Coverage(const backup::Manifest& manifest, Stamp wanted, bulk::Progress& progress)
      : manifest_(manifest), wanted_(wanted), progress_(progress), seen_(manifest.timestamp) {}

  Stamp watermark() const { return watermark_; }
  bool is_complete() const { return watermark_ >= wanted_; }
  // The last file that it was given has nothing since the backup.
  bool is_early() const { return seen_ == manifest_.timestamp; }

  absl::Status Add(const EventFile& file) {
    int64_t events = 0;
    const absl::Status status = file.Read([&](const Event& event) {
      if (events++ == 0) return CheckHeader(file, event);
      seen_ = std::max(seen_, Stamp(event.stamp()));
      if (event.type() == Event::WATERMARK) watermark_ = std::max(watermark_, Stamp(event.stamp()));
      return absl::OkStatus();
    });
    last_sequence_ = file.sequence;
    last_events_ = events;
    if (events == 0 && status.ok()) return CheckHeader(file, Event());
    // What is damaged after that does not matter.
    return is_complete() ? absl::OkStatus() : status;
  }

 private:
  absl::Status CheckHeader(const EventFile& file, const Event& event) {
    const auto refusal = [&](const auto&... fault) {
      return absl::InvalidArgumentError(absl::StrCat(file.path, fault...));
    };
    const Event::Header& header = event.header();
    if (event.type() != Event::HEADER || header.sequence() != file.sequence) {
      return refusal(" lacks its header; give the files as the feed wrote them");
    }
    if (header.version() > kFileVersion) {
      return refusal(" is of a newer version; use a newer ebbkv");
    }
    if (header.cluster() != manifest_.cluster_id) {
      return refusal(" is from another cluster than the backup; give the files of that one's feed");
    }
    if (header.partial()) {
      progress_.Warn("the feed has a --prefix or a --keyspace, so other keys are as in the backup");
    }
    if (last_sequence_ == 0 && Stamp(event.stamp()) > seen_) {
      return refusal(" begins at ", TimeOf(Stamp(event.stamp())), ", after the backup began at ",
                     TimeOf(seen_), "; add the earlier files, or use a later backup");
    }
    if (!is_early() && file.sequence == last_sequence_ + 1 &&
        header.previous_events() != last_events_) {
      return refusal(" follows a file of ", header.previous_events(), " events, and that has ",
                     last_events_, " here; copy it again");
    }
    if (Stamp(event.stamp()) <= seen_ && (is_early() || file.sequence == last_sequence_ + 1)) {
      return absl::OkStatus();
    }
    return refusal(
        " does not go on from file ", last_sequence_, ", which ends at ", TimeOf(seen_),
        "; add the files between or, if the feed was restarted, give an earlier --until");
  }

  const backup::Manifest& manifest_;
  const Stamp wanted_;
  bulk::Progress& progress_;
  Stamp seen_;
  Stamp watermark_;
  uint64_t last_sequence_ = 0;
  int64_t last_events_ = 0;
};

// Events that came twice are passed over up to the last watermark. Those after it are made again in
// their order, which ends the same.
absl::StatusOr<int64_t> Replay(const ReplayPlan& plan, bulk::Cluster& cluster, const bulk::Job& job,
                               bulk::Progress& progress) {
  progress.BeginPhase("replaying", plan.bytes);
  Copier copier(cluster, /*source=*/nullptr, /*writer=*/nullptr);
  Stamp done = plan.after;
  int64_t changes = 0;
  const auto make = [&](const Event& event) {
    const Stamp stamp(event.stamp());
    if (event.type() == Event::WATERMARK) done = std::max(done, stamp);
    if (stamp <= done || stamp > plan.through || event.has_header()) return absl::OkStatus();
    ++changes;
    return copier.Write(event);
  };
  for (const EventFile& file : plan.files) {
    ABSL_RETURN_IF_ERROR(job.CheckOwned());
    const int64_t before = changes;
    const absl::Status status = file.Read(make);
    if (done < plan.through || !absl::IsDataLoss(status)) ABSL_RETURN_IF_ERROR(status);
    progress.Advance(SizeOf(file), changes - before);
  }
  ABSL_RETURN_IF_ERROR(copier.Flush());
  return changes;
}

}  // namespace

absl::StatusOr<ReplayPlan> PlanReplay(const ReplayOptions& options,
                                      const backup::Manifest& manifest, bulk::Progress& progress) {
  if (options.until && *options.until < manifest.finished) {
    return absl::InvalidArgumentError(
        absl::StrCat("--until is ", FormatTime(*options.until), ", and the backup ended only at ",
                     FormatTime(manifest.finished), "; use an earlier backup"));
  }
  ABSL_ASSIGN_OR_RETURN(const std::vector<EventFile> files, FindFiles(options.paths));
  constexpr Time kLatest = Stamp(~uint64_t{0} >> 1).time();
  ReplayPlan plan{.after = manifest.timestamp,
                  .through = Stamp::LastAt(std::min(options.until.value_or(kLatest), kLatest))};
  Coverage coverage(manifest, plan.through, progress);
  progress.BeginPhase("checking changes", 0);
  for (const EventFile& file : files) {
    if (coverage.is_complete()) break;
    ABSL_RETURN_IF_ERROR(coverage.Add(file));
    progress.Advance(SizeOf(file), 0);
    if (coverage.is_early()) continue;
    plan.files.push_back(file);
    plan.bytes += SizeOf(file);
  }
  if (!options.until) plan.through = coverage.watermark();
  if (coverage.watermark().time() < manifest.finished) {
    return absl::OutOfRangeError(absl::StrCat("the changes end before the backup did, at ",
                                              FormatTime(manifest.finished),
                                              "; let the feed catch up, or leave out --changes"));
  }
  if (coverage.watermark() >= plan.through) return plan;
  return absl::OutOfRangeError(
      absl::StrCat("the changes are complete only before ", TimeOf(coverage.watermark()),
                   "; give an earlier --until or none, or add the later files"));
}

absl::StatusOr<Replayed> RestoreUntil(const backup::RestoreOptions& restore,
                                      const ReplayOptions& options, bulk::Cluster& cluster,
                                      bulk::Progress& progress) {
  ABSL_ASSIGN_OR_RETURN(const backup::Manifest manifest, backup::ReadManifest(restore.directory));
  ABSL_ASSIGN_OR_RETURN(const ReplayPlan plan, PlanReplay(options, manifest, progress));
  ABSL_ASSIGN_OR_RETURN(const bool is_empty, backup::IsEmpty(cluster));
  const bulk::Job::Name name{"restore", bulk::FullPath(restore.directory) + " with changes",
                             /*resumable=*/true, /*restart=*/is_empty};
  Replayed replayed{.until = plan.through.time()};
  ABSL_RETURN_IF_ERROR(bulk::Job::Run(cluster, name, progress, [&](bulk::Job& job) -> absl::Status {
    if (!job.resumed()) {
      ABSL_ASSIGN_OR_RETURN(replayed.restored, backup::Restore(restore, cluster, progress));
    }
    ABSL_RETURN_IF_ERROR(job.Commit(storage::Checksum(
        absl::StrCat(manifest.ToJson(), ToUnixMillis(options.until.value_or(Time()))))));
    ABSL_ASSIGN_OR_RETURN(replayed.changes, Replay(plan, cluster, job, progress));
    return absl::OkStatus();
  }));
  return replayed;
}

}  // namespace ebbkv::feed
