#include "index/loader.h"

#include <rocksdb/write_batch.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <filesystem>
#include <functional>
#include <optional>
#include <ranges>
#include <set>
#include <span>
#include <thread>

#include "absl/status/status_macros.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "base/thread_pool.h"
#include "hudi/routing.h"
#include "hudi/slice_reader.h"
#include "index/stored_key.h"
#include "index/table_writer.h"
#include "storage/rocks_status.h"

namespace ebbkv::index {
namespace {

// New blocks go into a shard as one batch. With more than this, reading it whole is no slower.
constexpr int64_t kMaxNewLogBytes = 64 * kMiB;

std::string NameOf(const hudi::Extent& file) { return file.path.substr(file.path.rfind('/') + 1); }

ShardState StateOf(const hudi::Slice& slice) {
  ShardState state{.log_bytes = slice.log_bytes()};
  if (slice.base) {
    state.base = NameOf(slice.base->extent);
    state.base_bytes = slice.base->extent.bytes;
  }
  for (const hudi::LogBlock& block : slice.blocks) {
    state.blocks.push_back(
        absl::StrCat(NameOf(block.content), ":", block.content.offset, "+", block.content.bytes));
  }
  return state;
}

// How many of the first of `blocks` need not be applied. Empty if one that was has been taken back.
std::optional<size_t> CountApplied(const std::vector<std::string>& blocks,
                                   const std::vector<std::string>& applied) {
  const auto [first_new, first_displaced] = std::ranges::mismatch(blocks, applied);
  const std::set<std::string> rest(first_new, blocks.end());
  if (!std::all_of(first_displaced, applied.end(),
                   [&](const std::string& block) { return rest.contains(block); })) {
    return std::nullopt;
  }
  return first_new - blocks.begin();
}

// Or a lookup would seek it elsewhere, and take it for absent.
absl::Status CheckPlace(std::string_view key, const hudi::Record& record, const hudi::Extent& file,
                        const std::string* partition, size_t shard, size_t shards) {
  if (hudi::ShardOf(key, shards) != shard) {
    return file.Damaged(absl::StrCat("its key '", absl::Utf8SafeCHexEscape(key.substr(0, 100)),
                                     "' belongs to another of the ", shards,
                                     " shards, or the last shards are missing"));
  }
  if (partition == nullptr || record.is_deleted || record.partition == *partition) {
    return absl::OkStatus();
  }
  return file.Unknown(absl::StrCat("a name that is not that of its partition '",
                                   absl::Utf8SafeCHexEscape(record.partition.substr(0, 200)), "'"));
}

}  // namespace

absl::StatusOr<Loader::Job> Loader::PlanShard(const hudi::FileGroup& group,
                                              const hudi::Timelines& timelines,
                                              const ShardState* had) {
  Job job{.is_whole = true};
  ABSL_ASSIGN_OR_RETURN(job.slice,
                        slicer_.Cut(group, hudi::Slicer::NewestBase(group, timelines), timelines));
  job.outcome = StateOf(job.slice);
  if (had == nullptr) return job;

  // Until the cleaner takes our slice, the logs lead from it to the present, past any compaction.
  hudi::Slice since = job.slice;
  if (had->base == job.outcome.base && had->base_bytes != job.outcome.base_bytes) return job;
  if (had->base != job.outcome.base) {
    const auto base = std::ranges::find_if(group, [&](const hudi::IndexFile& file) {
      return NameOf(file.extent) == had->base && timelines.CountsBase(file.instant);
    });
    const bool is_kept = base != group.end() || (had->base.empty() && !had->blocks.empty());
    // The base of an index that was built again has what no log does.
    const bool was_built = std::ranges::any_of(group, [&](const hudi::IndexFile& file) {
      return !file.is_log && (base == group.end() || file.instant > base->instant) &&
             timelines.CountsBase(file.instant) && !timelines.metadata.IsCompaction(file.instant);
    });
    if (!is_kept || was_built || timelines.metadata.is_cleaning()) return job;
    absl::StatusOr<hudi::Slice> longer =
        slicer_.Cut(group, base != group.end() ? &*base : nullptr, timelines);
    if (!longer.ok()) return job;
    since = *std::move(longer);
  }
  const std::optional<size_t> applied = CountApplied(StateOf(since).blocks, had->blocks);
  if (!applied) return job;
  since.base.reset();
  since.blocks.erase(since.blocks.begin(), since.blocks.begin() + static_cast<ptrdiff_t>(*applied));
  if (since.log_bytes() > kMaxNewLogBytes) return job;
  job.is_whole = false;
  job.slice = std::move(since);
  return job;
}

absl::Status Loader::CheckNames(const hudi::TableView& view) {
  const auto check = [&](const std::string& partition, std::string_view key,
                         const hudi::Record& record, const hudi::Extent& file) -> absl::Status {
    ABSL_RETURN_IF_ERROR(CheckPlace(key, record, file, &partition, 0, 1));
    are_names_checked_ = !record.is_deleted;
    return are_names_checked_ ? absl::CancelledError() : absl::OkStatus();
  };
  // The last are the likeliest to have records.
  for (const auto& [partition, groups] : view.groups | std::views::reverse) {
    for (const hudi::FileGroup& group : groups | std::views::values) {
      if (are_names_checked_) return absl::OkStatus();
      // Damage is for those who ask for that partition.
      const absl::StatusOr<Job> job = PlanShard(group, view.timelines, nullptr);
      if (!job.ok()) continue;
      const absl::Status status =
          hudi::ReadSlice(job->slice, std::bind_front(check, partition), [](int64_t) {});
      if (absl::IsUnimplemented(status)) return status;
    }
  }
  return absl::OkStatus();
}

absl::Status Loader::CheckRebuilt(const hudi::TableView& view,
                                  std::span<const hudi::FileGroup* const> groups, Family& family) {
  bool has_any = false;
  for (size_t shard = 0; shard < groups.size(); ++shard) {
    if (!Owns(options_, shard)) continue;
    ABSL_ASSIGN_OR_RETURN(const Job job,
                          PlanShard(*groups[shard], view.timelines, &family.state(shard)));
    if (job.is_whole) return absl::OkStatus();
    has_any = true;
  }
  if (!has_any) return absl::OkStatus();
  return hudi::Extent{.path = view.directory}.Damaged(absl::StrCat(
      "it has only ", groups.size(), " of the ", family.shards(), " shards that it had"));
}

absl::StatusOr<std::shared_ptr<Family>> Loader::Update(
    const hudi::TableView& view, const std::string& partition, std::shared_ptr<Family> family,
    absl::FunctionRef<absl::Status()> before_change) {
  ABSL_ASSIGN_OR_RETURN(const std::vector<const hudi::FileGroup*> groups, view.GroupsOf(partition));
  if (groups.empty()) {
    ABSL_RETURN_IF_ERROR(CheckNames(view));
  } else if (family != nullptr && groups.size() < family->shards()) {
    ABSL_RETURN_IF_ERROR(CheckRebuilt(view, groups, *family));
  }
  const bool is_new =
      family == nullptr || family->shards() != groups.size() || !family->health().ok();
  std::vector<Job> jobs;
  for (size_t shard = 0; shard < groups.size(); ++shard) {
    if (!Owns(options_, shard)) continue;
    const ShardState* had = is_new ? nullptr : &family->state(shard);
    ABSL_ASSIGN_OR_RETURN(Job job, PlanShard(*groups[shard], view.timelines, had));
    job.shard = shard;
    if (job.is_whole || !job.slice.blocks.empty() || job.outcome.base != had->base) {
      jobs.push_back(std::move(job));
    }
  }
  if (!is_new && jobs.empty()) return family;

  ABSL_RETURN_IF_ERROR(before_change());
  if (is_new) {
    ABSL_ASSIGN_OR_RETURN(Rocks::Handle handle, rocks_.CreateFamily());
    family = std::make_shared<Family>(rocks_, std::move(handle), groups.size());
  }
  std::error_code ignored;
  std::filesystem::create_directory(staging_, ignored);
  const absl::Status status =
      Run(view.is_partitioned ? &partition : nullptr, *family, is_new, jobs);
  std::filesystem::remove_all(staging_, ignored);
  if (!status.ok() && is_new) family->Drop().IgnoreError();
  ABSL_RETURN_IF_ERROR(status);
  return family;
}

absl::Status Loader::Run(const std::string* partition, Family& family, bool is_new,
                         std::vector<Job>& jobs) {
  int64_t total = 0;
  for (const Job& job : jobs) {
    total += job.slice.log_bytes() + (job.slice.base ? job.slice.base->extent.bytes : 0);
  }
  absl::Mutex mutex;
  int64_t read = 0;
  const auto on_progress = [&](int64_t bytes) {
    const absl::MutexLock lock(mutex);
    options_.progress(read += bytes, total);
  };
  std::vector<absl::Status> outcomes(jobs.size());
  {
    const size_t wanted =
        options_.threads > 0 ? options_.threads : std::thread::hardware_concurrency();
    std::atomic<bool> has_failed = false;
    ThreadPool threads("ebbkv-index",
                       static_cast<int>(std::max<size_t>(std::min(wanted, jobs.size()), 1)));
    for (size_t i = 0; i < jobs.size(); ++i) {
      threads.Run([&, i] {
        if (!has_failed) outcomes[i] = RunJob(partition, family, jobs[i], on_progress);
        if (!outcomes[i].ok()) has_failed = true;
      });
    }
  }
  for (const absl::Status& outcome : outcomes) ABSL_RETURN_IF_ERROR(outcome);

  std::vector<size_t> replaced;
  std::vector<std::string> tables;
  for (const Job& job : jobs) {
    if (job.is_whole && !is_new) replaced.push_back(job.shard);
    tables.insert(tables.end(), job.tables.begin(), job.tables.end());
  }
  ABSL_RETURN_IF_ERROR(family.Replace(replaced, tables));
  for (Job& job : jobs) {
    if (job.is_whole) family.state(job.shard) = std::move(job.outcome);
    shards_loaded_ += job.is_whole ? 1 : 0;
    blocks_applied_ += job.is_whole ? 0 : std::ssize(job.slice.blocks);
  }
  return absl::OkStatus();
}

absl::Status Loader::RunJob(const std::string* partition, Family& family, Job& job,
                            absl::FunctionRef<void(int64_t)> on_progress) const {
  const std::string stem = absl::StrCat(staging_, "/", job.shard, "-");
  std::array<TableWriter, kKeyForms> tables = {TableWriter(rocks_.options(), stem, job.tables),
                                               TableWriter(rocks_.options(), stem, job.tables)};
  rocksdb::WriteBatch batch;
  Dictionary::Encoder encoder(family.dictionary());
  std::string stored;
  const auto take = [&](std::string_view key, const hudi::Record& record,
                        const hudi::Extent& file) -> absl::Status {
    ABSL_RETURN_IF_ERROR(CheckPlace(key, record, file, partition, job.shard, family.shards()));
    const KeyForm form = EncodeKey(job.shard, key, stored);
    if (job.is_whole) {
      return record.is_deleted ? absl::OkStatus()
                               : tables[form].Add(stored, encoder.Encode(record));
    }
    return storage::FromRocks(record.is_deleted
                                  ? batch.Delete(family.handle(), stored)
                                  : batch.Put(family.handle(), stored, encoder.Encode(record)));
  };
  ABSL_RETURN_IF_ERROR(hudi::ReadSlice(job.slice, take, on_progress));
  for (TableWriter& table : tables) ABSL_RETURN_IF_ERROR(table.Finish());
  if (job.is_whole) return absl::OkStatus();
  ABSL_RETURN_IF_ERROR(family.Write(batch));
  family.state(job.shard) = std::move(job.outcome);
  return absl::OkStatus();
}

}  // namespace ebbkv::index
