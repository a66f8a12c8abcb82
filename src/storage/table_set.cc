#include "storage/table_set.h"

#include <rocksdb/db.h>

#include <algorithm>
#include <charconv>
#include <tuple>
#include <utility>

#include "absl/status/status_macros.h"
#include "absl/strings/str_format.h"
#include "storage/rocks_hooks.h"
#include "storage/rocks_status.h"

namespace ebbkv::storage {
namespace {

uint64_t TableNumber(std::string_view path) {
  const std::string_view name = path.substr(path.rfind('/') + 1);
  uint64_t number = 0;
  std::from_chars(name.begin(), name.end(), number);
  return number;
}

// Newest first, without summaries.
std::vector<Table> ListTables(const Engine& engine) {
  rocksdb::ColumnFamilyMetaData family;
  engine.db().GetColumnFamilyMetaData(engine.data(), &family);
  std::vector<Table> tables;
  for (const auto& level : family.levels) {
    for (const auto& file : level.files) {
      tables.push_back({.number = file.file_number,
                        .level = level.level,
                        .smallest_key = file.smallestkey,
                        .largest_key = file.largestkey,
                        .first_sequence = file.smallest_seqno,
                        .last_sequence = file.largest_seqno,
                        .file_bytes = static_cast<int64_t>(file.size),
                        .being_compacted = file.being_compacted});
    }
  }
  return tables;
}

bool IsUnchanged(const Table& table, const Census::Row& row) {
  return std::tie(table.number, table.level, table.being_compacted) ==
         std::tie(row.table.number, row.table.level, row.table.being_compacted);
}

}  // namespace

absl::Status TableSet::AttachSummaries(std::vector<Table>& tables, const Rises& rises) {
  absl::flat_hash_map<uint64_t, std::shared_ptr<const TableSummary>> summaries;
  for (const auto& row : census_->rows()) summaries[row.table.number] = row.table.stored_summary;

  rocksdb::TablePropertiesCollection stored;
  ABSL_RETURN_IF_ERROR(FromRocks(engine_.db().GetPropertiesOfAllTables(engine_.data(), &stored)));
  for (const auto& [path, properties] : stored) {
    auto& summary = summaries[TableNumber(path)];
    if (summary) continue;
    // A table without a summary counts as live until a compaction gives it one.
    const auto raw_bytes =
        static_cast<int64_t>(properties->raw_key_size + properties->raw_value_size);
    summary = std::make_shared<TableSummary>(
        ReadSummary(*properties).value_or(TableSummary{{.record_bytes = raw_bytes}}));
  }
  for (Table& table : tables) {
    table.summary = table.stored_summary = summaries[table.number];
    if (!table.summary) return absl::AbortedError("the tables changed while they were listed");
    if (table.summary->versions.record_bytes > 0) {
      table.summary = std::make_shared<TableSummary>(table.summary->Behind(rises));
    }
  }
  return absl::OkStatus();
}

void TableSet::ForgetGoneSamples(const std::vector<Table>& tables) {
  SampledKeys& sampled_keys = engine_.state().sampled_keys;
  size_t samples = 0;
  for (const Table& table : tables) samples += table.summary->samples.size();
  if (sampled_keys.size() < 2 * samples + 1024) return;

  absl::flat_hash_set<uint64_t> hashes;
  uint64_t sequence = 0;
  for (const Table& table : tables) {
    for (const auto& sample : table.summary->samples) hashes.insert(sample.key_hash);
    sequence = std::max(sequence, table.last_sequence);
  }
  sampled_keys.Retain(hashes, sequence);
}

absl::StatusOr<std::shared_ptr<const Census>> TableSet::TakeCensus() {
  constexpr int kAttempts = 10;
  const absl::MutexLock lock(mutex_);
  absl::Status status;
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    std::vector<Table> tables = ListTables(engine_);
    const Stamp safe_point = store_.safe_point();
    if (safe_point == safe_point_ && std::ranges::equal(tables, census_->rows(), IsUnchanged)) {
      return census_;
    }
    status = AttachSummaries(tables, store_.safe_point_rises());
    if (!status.ok()) continue;
    ForgetGoneSamples(tables);
    safe_point_ = safe_point;
    census_ = std::make_shared<Census>(std::move(tables), store_.timeline(), *census_);
    return census_;
  }
  return status;
}

absl::StatusOr<std::vector<uint64_t>> TableSet::Compact(const Census& census,
                                                        const CompactionJob& job) {
  std::vector<std::string> inputs;
  inputs.reserve(job.rows.size());
  for (const size_t row : job.rows) {
    inputs.push_back(absl::StrFormat("%06d.sst", census.rows()[row].table.number));
  }
  rocksdb::CompactionOptions options;
  options.output_file_size_limit = job.output_file_bytes;
  std::vector<std::string> outputs;
  const rocksdb::Status status = engine_.db().CompactFiles(
      options, engine_.data(), inputs, job.output_level, /*output_path_id=*/-1, &outputs);
  // InvalidArgument means that an input is gone, or has moved below the output level.
  if (status.IsInvalidArgument() || status.IsAborted() || status.IsCompactionAborted()) {
    return absl::AbortedError(
        absl::StrCat("its last job was called off (", status.ToString(), "); it will retry"));
  }
  ABSL_RETURN_IF_ERROR(FromRocks(status));

  std::vector<uint64_t> numbers(outputs.size());
  std::ranges::transform(outputs, numbers.begin(), TableNumber);
  return numbers;
}

void TableSet::DeleteReplaced() {
  rocksdb::DB& db = engine_.db();
  uint64_t bytes = 0;
  db.GetIntProperty(rocksdb::DB::Properties::kObsoleteSstFilesSize, &bytes);
  // Switching deletions back on is the one way to ask for them.
  if (bytes > 0 && db.DisableFileDeletions().ok()) db.EnableFileDeletions().PermitUncheckedError();
}

void TableSet::Cancel() { engine_.db().AbortAllCompactions(); }

void TableSet::AllowOrdinaryCompactions(bool allowed) {
  if (ordinary_compactions_allowed_.exchange(allowed) == allowed) return;
  // The setting takes effect even if RocksDB cannot write it to its options file.
  engine_.db()
      .SetOptions(engine_.data(), {{"disable_auto_compactions", allowed ? "false" : "true"}})
      .PermitUncheckedError();
}

}  // namespace ebbkv::storage
