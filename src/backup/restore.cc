#include "backup/restore.h"

#include <algorithm>
#include <chrono>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "backup/directory.h"
#include "base/units.h"
#include "bulk/file.h"
#include "bulk/job.h"
#include "bulk/target.h"
#include "kv/key.h"
#include "mvcc/records.h"
#include "storage/digest.h"
#include "storage/table_file.h"

namespace ebbkv::backup {
namespace {

constexpr Millis kMaxClockLag = std::chrono::hours(1);

absl::Status CheckTables(const std::string& directory, const Manifest& manifest,
                         bulk::Progress& progress) {
  progress.BeginPhase("checking", manifest.Total(&Manifest::Table::bytes));
  for (const Manifest::Table& table : manifest.tables) {
    ABSL_RETURN_IF_ERROR(ReadTableFile(directory, table).status());
    progress.Advance(table.bytes, table.keys);
  }
  return absl::OkStatus();
}

absl::Status CheckClock(const Manifest& manifest, Time now) {
  if (manifest.finished - now <= kMaxClockLag) return absl::OkStatus();
  return absl::FailedPreconditionError(absl::StrCat(
      "the cluster's time is ", FormatDuration(manifest.finished - now),
      " before the backup's, so keys that have expired could come back; set its clocks right, or "
      "add --accept-clock if the backup's was wrong"));
}

class Restorer {
 public:
  Restorer(const RestoreOptions& options, const Manifest& manifest, bulk::Cluster& cluster,
           bulk::Job& job, bulk::Progress& progress)
      : options_(options),
        manifest_(manifest),
        cluster_(cluster),
        job_(job),
        progress_(progress),
        began_(job.began()) {}

  absl::StatusOr<Restored> Run() {
    // Twice: to refuse at once, and as clients may write while the files are read.
    ABSL_RETURN_IF_ERROR(CheckTarget());
    ABSL_RETURN_IF_ERROR(CheckTables(options_.directory, manifest_, progress_));
    ABSL_RETURN_IF_ERROR(CheckTarget());
    ABSL_RETURN_IF_ERROR(job_.Commit(storage::Checksum(manifest_.ToJson())));
    ABSL_RETURN_IF_ERROR(CreateKeyspaces());

    progress_.BeginPhase("loading", manifest_.Total(&Manifest::Table::record_bytes));
    bulk::Loader loader(cluster_, job_, progress_, PlanSplits(), options_.load);
    ABSL_RETURN_IF_ERROR(loader.Start(manifest_.notes));
    for (const Manifest::Table& table : manifest_.tables) ABSL_RETURN_IF_ERROR(Load(table, loader));
    ABSL_RETURN_IF_ERROR(loader.Finish(manifest_.notes));
    restored_.resumed_keys = loader.resumed_keys();
    return restored_;
  }

 private:
  absl::Status CheckTarget() {
    if (!job_.resumed()) {
      ABSL_RETURN_IF_ERROR(cluster_.Ask("Bulk/CheckEmpty", v1::Empty()).status());
    }
    return MatchKeyspaces();
  }

  // Learns the ids that the backup's keyspaces have in the cluster, of those that it has.
  absl::Status MatchKeyspaces() {
    ABSL_ASSIGN_OR_RETURN(const auto list,
                          cluster_.Ask<v1::KeyspaceList>("Admin/ListKeyspaces", v1::Empty()));
    for (const Manifest::Keyspace& keyspace : manifest_.keyspaces) {
      const auto found = std::ranges::find(list.keyspaces(), keyspace.name, &v1::Keyspace::name);
      if (found == list.keyspaces().end()) continue;
      if (bulk::DefaultTtlOf(*found) != keyspace.default_ttl) {
        return absl::FailedPreconditionError(
            absl::StrCat("the cluster's keyspace ", keyspace.name,
                         " has another default TTL than the backup's; drop it first"));
      }
      ids_[keyspace.id] = found->id();
    }
    return absl::OkStatus();
  }

  absl::Status CreateKeyspaces() {
    for (const Manifest::Keyspace& keyspace : manifest_.keyspaces) {
      if (ids_.contains(keyspace.id)) continue;
      ABSL_RETURN_IF_ERROR(bulk::EnsureKeyspace(cluster_, keyspace.name, keyspace.default_ttl));
    }
    ABSL_RETURN_IF_ERROR(MatchKeyspaces());
    if (ids_.size() == manifest_.keyspaces.size()) return absl::OkStatus();
    return absl::AbortedError("a keyspace was dropped as it was restored; run the restore again");
  }

  // Sets `key` to where the cluster is to store a key of the backup. False if it has no keyspace.
  bool Translate(std::string_view stored, std::string& key) const {
    const uint32_t id = kv::Keyspace::IdOf(stored).value_or(0);
    if (id < kv::Keyspace::kFirstCreatedId) {
      key = stored;
      return true;
    }
    const auto found = ids_.find(id);
    if (found == ids_.end()) return false;
    const auto keyspace = mvcc::IsKey(stored) ? kv::Keyspace::TxnV2 : kv::Keyspace::RawV2;
    key = keyspace(found->second).StoredKey(kv::Keyspace::ClientKey(stored));
    return true;
  }

  bulk::SplitPlan PlanSplits() const {
    std::map<std::string, int64_t> bytes_by_place;
    for (std::string key; const Manifest::Table& table : manifest_.tables) {
      if (!Translate(table.first_key, key)) continue;
      bytes_by_place[std::string(kv::Keyspace::PlaceOf(key))] += table.record_bytes;
    }
    bulk::SplitPlan plan(cluster_.region_bytes());
    for (const auto& [place, bytes] : bytes_by_place) plan.Add(place, bytes);
    return plan;
  }

  absl::Status Load(const Manifest::Table& table, bulk::Loader& loader) {
    ABSL_ASSIGN_OR_RETURN(const std::string file, ReadTableFile(options_.directory, table));
    // What had expired by the end of the backup stays so, even if this cluster's clock is behind.
    const Time now = std::max(cluster_.Now(), manifest_.finished);
    std::string key;
    std::string version;
    return storage::ReadTable(file, [&](std::string_view stored, storage::Record record) {
      const bool has_expired = HasPassed(record.deadline, now);
      if (has_expired || !Translate(stored, key)) {
        ++(has_expired ? restored_.expired : restored_.orphaned);
        progress_.Advance(std::ssize(stored) + std::ssize(record.value), 0);
        return absl::OkStatus();
      }
      if (mvcc::IsKey(key)) {
        version =
            mvcc::Version::Copied(std::string(record.value), record.deadline, began_).Encode();
        record = {version};
      }
      ++restored_.keys;
      return loader.Add({key, record, storage::HashOf(key, record)});
    });
  }

  const RestoreOptions& options_;
  const Manifest& manifest_;
  bulk::Cluster& cluster_;
  bulk::Job& job_;
  bulk::Progress& progress_;
  const Time began_;
  std::map<uint32_t, uint32_t> ids_;  // The cluster's, by the backup's.
  Restored restored_;
};

}  // namespace

absl::StatusOr<Manifest> CheckBackup(const std::string& directory, bulk::Progress& progress) {
  ABSL_ASSIGN_OR_RETURN(Manifest manifest, ReadManifest(directory));
  ABSL_RETURN_IF_ERROR(CheckTables(directory, manifest, progress));
  return manifest;
}

absl::StatusOr<bool> IsEmpty(bulk::Cluster& cluster) {
  const absl::Status status = cluster.Ask("Bulk/CheckEmpty", v1::Empty()).status();
  if (!absl::IsFailedPrecondition(status)) ABSL_RETURN_IF_ERROR(status);
  return status.ok();
}

absl::StatusOr<Restored> Restore(const RestoreOptions& options, bulk::Cluster& cluster,
                                 bulk::Progress& progress) {
  ABSL_ASSIGN_OR_RETURN(const Manifest manifest, ReadManifest(options.directory));
  if (!options.accept_clock) ABSL_RETURN_IF_ERROR(CheckClock(manifest, cluster.Now()));
  // Nothing is left to resume in a cluster that has been emptied since.
  ABSL_ASSIGN_OR_RETURN(const bool is_empty, IsEmpty(cluster));
  const bulk::Job::Name name{"restore", bulk::FullPath(options.directory), /*resumable=*/true,
                             /*restart=*/is_empty};
  Restored restored;
  ABSL_RETURN_IF_ERROR(bulk::Job::Run(cluster, name, progress, [&](bulk::Job& job) -> absl::Status {
    ABSL_ASSIGN_OR_RETURN(restored, Restorer(options, manifest, cluster, job, progress).Run());
    return absl::OkStatus();
  }));
  return restored;
}

}  // namespace ebbkv::backup
