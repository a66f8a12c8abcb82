#include "backup/backup.h"

#include <algorithm>
#include <chrono>
#include <memory>
#include <utility>
#include <vector>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "absl/synchronization/mutex.h"
#include "backup/directory.h"
#include "base/periodic_thread.h"
#include "bulk/job.h"
#include "bulk/target.h"
#include "bulk/task_group.h"
#include "kv/key.h"

namespace ebbkv::backup {
namespace {

constexpr int kCopyThreads = 4;
// So long after a backup is killed, old versions are collected again.
constexpr Millis kHoldTime = std::chrono::seconds(60);

// Copies ranges of places, where an empty end is none. Thread-safe.
class Copier {
 public:
  Copier(bulk::Cluster& cluster, DirectoryWriter& directory, Stamp timestamp,
         bulk::Progress& progress)
      : cluster_(cluster), directory_(directory), timestamp_(timestamp), progress_(progress) {}

  absl::Status Copy(const KeyRange& places) {
    ABSL_RETURN_IF_ERROR(CopyRawKeys(places));
    Tables tables;
    for (const char key_class : mvcc::kKeyClasses) {
      v1::ReadRequest request;
      *request.mutable_range() = bulk::ToMessage(kv::InClass(key_class, places));
      request.set_timestamp(timestamp_.bits());
      ABSL_RETURN_IF_ERROR(
          bulk::ReadPages(cluster_, request, [&](v1::Page& page) { return Write(page, tables); }));
    }
    Keep(tables);
    return absl::OkStatus();
  }

  std::vector<Manifest::Table> TakeTables() {
    const absl::MutexLock lock(mutex_);
    std::ranges::sort(tables_, {}, &Manifest::Table::first_key);
    return std::move(tables_);
  }

 private:
  using Tables = std::vector<Manifest::Table>;

  // The range may have been split since it was one region.
  absl::Status CopyRawKeys(KeyRange rest) {
    for (KeyRange piece;; rest.begin = piece.end) {
      ABSL_RETURN_IF_ERROR(cluster_.Retry(rest.begin, [&](const bulk::Route& route) {
        const bool holds_all = rest.end.empty() ? route.end.empty() : route.Holds(rest.end);
        piece = {rest.begin, holds_all ? rest.end : route.end};
        return CopyRegion(route, piece);
      }));
      if (piece.end == rest.end) return absl::OkStatus();
    }
  }

  // All or nothing, since another attempt would see another moment.
  absl::Status CopyRegion(const bulk::Route& route, const KeyRange& places) {
    v1::View view;
    ABSL_RETURN_IF_ERROR(cluster_.Call(route, "Bulk/OpenView", bulk::ToMessage(places), view));
    Tables tables;
    absl::Status status = ReadView(route, view, places, tables);
    if (v1::Empty closed; !absl::IsUnavailable(status)) {
      cluster_.Call(route, "Bulk/CloseView", view, closed).IgnoreError();  // It ends by itself.
    }
    if (status.ok()) {
      Keep(tables);
      return status;
    }
    for (const Manifest::Table& table : tables) {
      directory_.Remove(table);
      progress_.Advance(-table.record_bytes, -table.keys);
    }
    return status;
  }

  absl::Status ReadView(const bulk::Route& route, const v1::View& view, const KeyRange& places,
                        Tables& tables) {
    v1::ReadRequest request;
    request.set_view(view.id());
    for (const char key_class : kv::Keyspace::RawClasses()) {
      *request.mutable_range() = bulk::ToMessage(kv::InClass(key_class, places));
      for (bool has_more = true; has_more;) {
        v1::Page page;
        const absl::Status status = cluster_.Call(route, "Bulk/Read", request, page);
        if (absl::IsNotFound(status)) return absl::AbortedError(status.message());
        ABSL_RETURN_IF_ERROR(status);
        ABSL_RETURN_IF_ERROR(Write(page, tables));
        has_more = page.has_resume();
        request.mutable_range()->set_begin(page.resume());
      }
    }
    return absl::OkStatus();
  }

  absl::Status Write(v1::Page& page, Tables& tables) {
    if (page.keys() == 0) return absl::OkStatus();
    ABSL_ASSIGN_OR_RETURN(Manifest::Table table, directory_.Add(page));
    progress_.Advance(table.record_bytes, table.keys);
    tables.push_back(std::move(table));
    return absl::OkStatus();
  }

  void Keep(const Tables& tables) {
    const absl::MutexLock lock(mutex_);
    tables_.insert(tables_.end(), tables.begin(), tables.end());
  }

  bulk::Cluster& cluster_;
  DirectoryWriter& directory_;
  const Stamp timestamp_;
  bulk::Progress& progress_;
  absl::Mutex mutex_;
  Tables tables_ ABSL_GUARDED_BY(mutex_);
};

absl::Status CopyKeys(bulk::Cluster& cluster, DirectoryWriter& directory, bulk::Progress& progress,
                      Manifest& manifest) {
  Copier copier(cluster, directory, manifest.timestamp, progress);
  bulk::TaskGroup tasks("copy", kCopyThreads, kCopyThreads);
  const std::shared_ptr<const v1::Cluster> map = cluster.map();
  std::vector<std::string> ends;
  for (const v1::Cluster::Region& region : map->regions()) {
    if (!region.end().empty()) ends.push_back(region.end());
  }
  // Whatever the map says, the ranges have to cover each place once.
  std::ranges::sort(ends);
  ends.erase(std::ranges::unique(ends).begin(), ends.end());
  ends.emplace_back();
  for (std::string begin; const std::string& end : ends) {
    const KeyRange places{std::exchange(begin, end), end};
    ABSL_RETURN_IF_ERROR(tasks.Add(1, [&copier, places] { return copier.Copy(places); }));
  }
  ABSL_RETURN_IF_ERROR(tasks.Wait());
  manifest.tables = copier.TakeTables();
  return absl::OkStatus();
}

// Keeps the versions of the backup's timestamp from being collected while it reads.
absl::Status CopyKeysUnderHold(bulk::Cluster& cluster, const bulk::Job& job,
                               DirectoryWriter& directory, bulk::Progress& progress,
                               Manifest& manifest) {
  v1::HoldRequest hold;
  hold.set_name(absl::StrCat("backup-", absl::Hex(job.run(), absl::kZeroPad16)));
  hold.set_duration_ms(kHoldTime.count());
  ABSL_RETURN_IF_ERROR(cluster.Ask<v1::SafePoint>("Admin/HoldSafePoint", hold).status());
  ABSL_ASSIGN_OR_RETURN(const auto now, cluster.Ask<v1::Description>("Bulk/Describe", v1::Empty()));
  manifest.timestamp = Stamp(now.timestamp());
  hold.set_at(now.timestamp());
  absl::Status status;
  {
    // If the hold lapses all the same, reads at the timestamp are refused.
    const PeriodicThread renewal("hold", kHoldTime / 6,
                                 [&] { cluster.Tell("Admin/HoldSafePoint", hold).IgnoreError(); });
    status = CopyKeys(cluster, directory, progress, manifest);
  }
  cluster.Tell("Admin/ReleaseSafePoint", hold).IgnoreError();
  return status;
}

// After the keys, so that it has every keyspace that they are in, unless that was dropped.
absl::Status CopyCatalog(bulk::Cluster& cluster, Manifest& manifest) {
  ABSL_ASSIGN_OR_RETURN(const auto list,
                        cluster.Ask<v1::KeyspaceList>("Admin/ListKeyspaces", v1::Empty()));
  for (const v1::Keyspace& keyspace : list.keyspaces()) {
    if (keyspace.id() < kv::Keyspace::kFirstCreatedId) continue;
    manifest.keyspaces.push_back({keyspace.name(), keyspace.id(), bulk::DefaultTtlOf(keyspace)});
  }
  std::ranges::sort(manifest.keyspaces, {}, &Manifest::Keyspace::id);
  ABSL_ASSIGN_OR_RETURN(manifest.notes, bulk::ReadNotes(cluster));
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Manifest> Backup(const std::string& directory, bulk::Cluster& cluster,
                                bulk::Progress& progress) {
  ABSL_ASSIGN_OR_RETURN(const auto writer, DirectoryWriter::Create(directory));
  Manifest manifest{.cluster_id = cluster.id()};
  progress.BeginPhase("copying", 0);
  const auto work = [&](const bulk::Job& job) -> absl::Status {
    ABSL_RETURN_IF_ERROR(CopyKeysUnderHold(cluster, job, *writer, progress, manifest));
    ABSL_RETURN_IF_ERROR(CopyCatalog(cluster, manifest));
    manifest.finished = cluster.Now();
    return writer->Finish(manifest);
  };
  ABSL_RETURN_IF_ERROR(
      bulk::Job::Run(cluster, {"backup", bulk::FullPath(directory)}, progress, work));
  return manifest;
}

}  // namespace ebbkv::backup
