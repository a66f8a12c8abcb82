#include "recovery/survivor.h"

#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <utility>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "cluster/catalog.h"
#include "storage/range_copy.h"

namespace ebbkv::recovery {
namespace {

using storage::DataDir;

absl::StatusOr<std::unique_ptr<raft::LogStore>> OpenLogs(const storage::Store& store) {
  const std::string path = DataDir::RaftPath(store.path());
  if (std::error_code error; !std::filesystem::exists(path, error)) {
    return absl::DataLossError(absl::StrCat(path, " is missing"));
  }
  return raft::LogStore::Open(store.env(), path);
}

// Opening a store makes new files in it, which its node would have to be able to write.
absl::Status CheckOwner(const std::string& path) {
  struct stat found{};
  if (stat(DataDir::DbPath(path).c_str(), &found) != 0 || found.st_uid == geteuid()) {
    return absl::OkStatus();
  }
  return absl::FailedPreconditionError(
      absl::StrCat(path, " belongs to user ", found.st_uid,
                   ", whose node could no longer start; run this as that user, with `runuser -u`"));
}

}  // namespace

absl::StatusOr<Survivor> Survivor::Open(const std::string& path, const Options& options) {
  // Opening a store would make one where there is none.
  ABSL_RETURN_IF_ERROR(DataDir::CheckFormat(path));
  ABSL_RETURN_IF_ERROR(CheckOwner(path));
  if (DataDir::IsInUse(path)) {
    return absl::FailedPreconditionError(
        absl::StrCat(path, " is in use; stop its node first, and name each directory once"));
  }
  ABSL_ASSIGN_OR_RETURN(auto store, storage::Store::Open(path, options));
  if (!store->is_member()) {
    return absl::FailedPreconditionError(
        absl::StrCat(path, " is in no cluster, so it needs no recovery; serve it as it is"));
  }
  ABSL_ASSIGN_OR_RETURN(auto contents, cluster::Catalog(*store).Load());
  for (const pb::Record& replica : contents.records) {
    const std::string& snapshot = replica.shape().ingesting();
    if (snapshot.empty()) continue;
    ABSL_RETURN_IF_ERROR(
        storage::Ingest(*store, absl::StrCat(DataDir::SnapshotsPath(path), "/", snapshot)));
  }
  auto logs = OpenLogs(*store);
  return Survivor{std::move(store), std::move(contents.membership), std::move(contents.records),
                  std::move(logs)};
}

const raft::Log* Survivor::LogOf(const pb::Record& replica) const {
  if (!logs.ok()) return nullptr;
  const pb::Progress& progress = replica.progress();
  const raft::Log& log = (*logs)->Get(progress.region());
  return log.Holds(progress.index(), progress.term()) ? &log : nullptr;
}

absl::StatusOr<std::vector<Survivor>> OpenSurvivors(std::span<const std::string> paths,
                                                    const Options& options) {
  std::vector<Survivor> survivors;
  for (const std::string& path : paths) {
    ABSL_ASSIGN_OR_RETURN(Survivor survivor, Survivor::Open(path, options));
    for (const Survivor& other : survivors) {
      const std::string both = absl::StrCat(other.store->path(), " and ", path);
      if (other.membership.cluster() != survivor.membership.cluster()) {
        return absl::InvalidArgumentError(
            absl::StrCat(both, " belong to different clusters; leave one of them out"));
      }
      if (other.node() == survivor.node()) {
        return absl::InvalidArgumentError(
            absl::StrCat(both, " are both node ", other.node(), "; give only the newer one"));
      }
    }
    survivors.push_back(std::move(survivor));
  }
  return survivors;
}

}  // namespace ebbkv::recovery
