#include "index/replica.h"

#include <unistd.h>

#include <algorithm>
#include <optional>
#include <ranges>
#include <utility>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "base/units.h"
#include "hudi/routing.h"

namespace ebbkv::index {
namespace {

constexpr int kMaxViews = 3;
// So that late data for an old date does not have its partition loaded for each record.
constexpr Millis kLeastStay = std::chrono::minutes(10);
constexpr Millis kLongestTtl = std::chrono::years(1000);

absl::Status CheckOptions(const RecordIndexOptions& options) {
  if (options.table.empty()) {
    return absl::InvalidArgumentError("the index has no table; give its path");
  }
  if (options.task < 0 || options.task >= options.tasks) {
    return absl::InvalidArgumentError(absl::StrCat("there is no task ", options.task, " of ",
                                                   options.tasks, "; count them from 0"));
  }
  if (options.partition_ttl <= Millis(0)) {
    return absl::InvalidArgumentError("the TTL is not above 0; give one such as 7d");
  }
  // RocksDB ends the process if it cannot map its cache's table.
  const int64_t memory = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  if (options.cache_bytes >= kMiB && options.cache_bytes <= memory) return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat("the cache cannot have ", FormatBytes(options.cache_bytes),
                   "; give from 1 MiB to this machine's ", FormatBytes(memory)));
}

}  // namespace

absl::StatusOr<std::unique_ptr<Replica>> Replica::Open(const std::string& directory,
                                                       RecordIndexOptions options) {
  ABSL_RETURN_IF_ERROR(CheckOptions(options));
  options.partition_ttl = std::min(options.partition_ttl, kLongestTtl);
  // A slip in the path must not cost a replica, nor leave a directory.
  if (options.catch_up) {
    ABSL_RETURN_IF_ERROR(hudi::TableView::Take(*options.files, options.table).status());
  }
  ABSL_ASSIGN_OR_RETURN(Catalog catalog, Catalog::Acquire(directory));
  std::unique_ptr<Replica> replica(new Replica(std::move(options), std::move(catalog)));
  ABSL_RETURN_IF_ERROR(replica->Start());
  return replica;
}

absl::Status Replica::Start() {
  const absl::MutexLock turn(upkeep_);
  std::optional<Contents> contents = catalog_.Reopen(options_);
  std::optional<hudi::TableView> view;
  if (!contents || options_.catch_up) {
    ABSL_ASSIGN_OR_RETURN(view, hudi::TableView::Take(*options_.files, options_.table));
  }
  if (contents && view && contents->is_partitioned != view->is_partitioned) contents.reset();
  if (!contents) {
    ABSL_ASSIGN_OR_RETURN(contents, catalog_.Reset(options_));
    contents->is_partitioned = view->is_partitioned;
  }
  is_partitioned_ = contents->is_partitioned;
  loader_ = std::make_unique<Loader>(options_, *contents->rocks, catalog_.StagingPath());
  {
    const absl::MutexLock lock(mutex_);
    contents_ = *std::move(contents);
  }
  ABSL_RETURN_IF_ERROR(catalog_.WriteOptions(options_));
  if (!view) return absl::OkStatus();
  ABSL_RETURN_IF_ERROR(RemoveExpired());
  return WithView([&](const hudi::TableView& fresh)
                      ABSL_EXCLUSIVE_LOCKS_REQUIRED(upkeep_) { return Preload(fresh); });
}

absl::Status Replica::Preload(const hudi::TableView& view) {
  const Time since = Now() - std::chrono::days(options_.preload_days);
  const auto families = loaded();
  for (const std::string& partition : families | std::views::keys) {
    ABSL_RETURN_IF_ERROR(Update(view, partition));
  }
  for (const std::string& partition : view.groups | std::views::keys) {
    const bool is_wanted =
        !is_partitioned_ || (options_.preload_days > 0 && hudi::EndOfDateIn(partition) > since);
    if (is_wanted && !families.contains(partition)) ABSL_RETURN_IF_ERROR(Update(view, partition));
  }
  return absl::OkStatus();
}

absl::Status Replica::Close() {
  const absl::MutexLock turn(upkeep_);
  const absl::MutexLock lock(mutex_);
  return catalog_.MarkClean(contents_);
}

Time Replica::Now() const { return Time(std::chrono::floor<Millis>(options_.clock->Wall())); }

absl::Status Replica::WithView(absl::FunctionRef<absl::Status(const hudi::TableView&)> work) const {
  absl::Status status = absl::NotFoundError("");
  for (int attempt = 0; attempt < kMaxViews && absl::IsNotFound(status); ++attempt) {
    const absl::StatusOr<hudi::TableView> view =
        hudi::TableView::Take(*options_.files, options_.table);
    if (view.ok() && view->is_partitioned != is_partitioned_) {
      return absl::FailedPreconditionError(
          absl::StrCat("the record index of ", options_.table,
                       " has become one of the other kind; open it anew"));
    }
    status = view.ok() ? work(*view) : view.status();
  }
  return status;
}

std::shared_ptr<Family> Replica::Find(const std::string& partition) const {
  const absl::ReaderMutexLock lock(mutex_);
  const auto found = contents_.families.find(partition);
  return found != contents_.families.end() ? found->second : nullptr;
}

std::map<std::string, std::shared_ptr<Family>> Replica::loaded() const {
  const absl::ReaderMutexLock lock(mutex_);
  return contents_.families;
}

absl::StatusOr<std::shared_ptr<Family>> Replica::Use(const std::string& partition) {
  std::shared_ptr<Family> family = Find(partition);
  if (family == nullptr) {
    const absl::MutexLock turn(upkeep_);
    const auto load = [&](const hudi::TableView& view) ABSL_EXCLUSIVE_LOCKS_REQUIRED(upkeep_) {
      return Update(view, partition);
    };
    if (Find(partition) == nullptr) ABSL_RETURN_IF_ERROR(WithView(load));
    family = Find(partition);
  }
  family->NoteUse(Now());
  return family;
}

absl::StatusOr<std::vector<std::string>> Replica::ListTablePartitions() const {
  std::vector<std::string> partitions;
  ABSL_RETURN_IF_ERROR(WithView([&](const hudi::TableView& view) {
    if (is_partitioned_) {
      partitions = view.groups | std::views::keys | std::ranges::to<std::vector>();
    }
    return absl::OkStatus();
  }));
  return partitions;
}

absl::Status Replica::Update(const hudi::TableView& view, const std::string& partition) {
  const std::shared_ptr<Family> old = Find(partition);
  if (old == nullptr) {
    const auto families = loaded();
    const auto last_use = [](const auto& entry) { return entry.second->last_use(); };
    if (families.size() >= kMaxPartitions) {
      ABSL_RETURN_IF_ERROR(Remove(std::ranges::min_element(families, {}, last_use)->first));
    }
  }
  const auto mark = [&]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(upkeep_) { return catalog_.MarkInUse(); };
  ABSL_ASSIGN_OR_RETURN(const std::shared_ptr<Family> family,
                        loader_->Update(view, partition, old, mark));
  if (family == old) return absl::OkStatus();
  family->NoteUse(old != nullptr ? old->last_use() : Now());
  {
    const absl::MutexLock lock(mutex_);
    contents_.families[partition] = family;
  }
  return old != nullptr ? old->Drop() : absl::OkStatus();
}

absl::Status Replica::Refresh() {
  const absl::MutexLock turn(upkeep_);
  return WithView([&](const hudi::TableView& view) ABSL_EXCLUSIVE_LOCKS_REQUIRED(upkeep_) {
    // One damaged partition need not hold the others back.
    absl::Status status;
    for (const auto& [partition, family] : loaded()) status.Update(Update(view, partition));
    loader_->Prune();
    return status;
  });
}

absl::Status Replica::Remove(const std::string& partition) {
  const std::shared_ptr<Family> family = Find(partition);
  if (family == nullptr) return absl::OkStatus();
  ABSL_RETURN_IF_ERROR(catalog_.MarkInUse());
  ABSL_RETURN_IF_ERROR(family->Drop());
  const absl::MutexLock lock(mutex_);
  contents_.families.erase(partition);
  return absl::OkStatus();
}

absl::Status Replica::Drop(const std::string& partition) {
  const absl::MutexLock turn(upkeep_);
  return Remove(partition);
}

Time Replica::DeadlineOf(const std::string& partition, const Family& family) const {
  if (!is_partitioned_) return Time::max();
  const Millis ttl = options_.partition_ttl;
  const bool by_date = options_.ttl_from == RecordIndexOptions::TtlFrom::kPathDate;
  const std::optional<Time> date = by_date ? hudi::EndOfDateIn(partition) : std::nullopt;
  return date ? std::max(*date + ttl, family.last_use() + std::min(ttl, kLeastStay))
              : family.last_use() + ttl;
}

absl::Status Replica::RemoveExpired() {
  for (const auto& [partition, family] : loaded()) {
    if (DeadlineOf(partition, *family) <= Now()) ABSL_RETURN_IF_ERROR(Remove(partition));
  }
  return absl::OkStatus();
}

absl::Status Replica::DropExpired() {
  const absl::MutexLock turn(upkeep_);
  return RemoveExpired();
}

absl::StatusOr<RecordIndexStats> Replica::GetStats() {
  const absl::MutexLock turn(upkeep_);
  RecordIndexStats stats{.shards_loaded = loader_->shards_loaded(),
                         .blocks_applied = loader_->blocks_applied()};
  for (const auto& [partition, family] : loaded()) {
    ABSL_RETURN_IF_ERROR(family->Flush());
    ABSL_ASSIGN_OR_RETURN(const int64_t records, family->Count());
    stats.records += records;
    stats.disk_bytes += family->DiskBytes();
    stats.partitions += is_partitioned_ ? 1 : 0;
    for (size_t shard = 0; shard < family->shards(); ++shard) {
      stats.shards += Owns(options_, shard) ? 1 : 0;
      stats.source_base_bytes += family->state(shard).base_bytes;
      stats.source_log_bytes += family->state(shard).log_bytes;
    }
  }
  return stats;
}

}  // namespace ebbkv::index
