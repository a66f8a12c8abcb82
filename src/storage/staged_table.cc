#include "storage/staged_table.h"

#include <rocksdb/db.h>
#include <rocksdb/sst_file_writer.h>

#include <atomic>
#include <memory>

#include "absl/status/status_macros.h"
#include "storage/rocks_status.h"
#include "storage/table_file.h"

namespace ebbkv::storage {
namespace {

std::string NewStagingPath(const Store& store) {
  static std::atomic<uint64_t> tables = 0;
  return absl::StrCat(DataDir::StagingPath(store.path()), "/", ++tables, ".sst");
}

// True also if it cannot tell quickly.
bool MayHoldAny(const Engine& engine, const KeyRange& range, rocksdb::ReadTier tier) {
  const rocksdb::Slice end = range.end;
  rocksdb::ReadOptions options;
  options.read_tier = tier;
  options.iterate_upper_bound = &end;
  options.max_skippable_internal_keys = 1024;
  options.fill_cache = false;
  const std::unique_ptr<rocksdb::Iterator> it(engine.db().NewIterator(options, engine.data()));
  it->Seek(range.begin);
  return it->Valid() || !it->status().ok();
}

}  // namespace

StagedTable::StagedTable(Store& store) : store_(store), path_(NewStagingPath(store)) {}

StagedTable::~StagedTable() { store_.env().DeleteFile(path_).PermitUncheckedError(); }

absl::Status StagedTable::Write(const LoadedTable& table) {
  record_bytes_ = table.record_bytes;
  rocksdb::Env& env = store_.env();
  ABSL_RETURN_IF_ERROR(FromRocks(env.CreateDirIfMissing(DataDir::StagingPath(store_.path()))));
  if (MayHoldAny(store_.engine(), table.range, rocksdb::kReadAllTier)) return WriteWithMarks(table);
  return FromRocks(rocksdb::WriteStringToFile(&env, table.file, path_, /*should_sync=*/true));
}

// Its builder could not know which keys this store has sampled. Without marks for those, the
// records that it replaces would count as live, and stay on disk.
absl::Status StagedTable::WriteWithMarks(const LoadedTable& table) {
  const Engine& engine = store_.engine();
  // Only flushed records are sampled. Should this fail, ingesting flushes them or fails too.
  if (MayHoldAny(engine, table.range, rocksdb::kMemtableTier)) store_.Flush().IgnoreError();
  rocksdb::SstFileWriter writer({}, engine.db().GetOptions(engine.data()), engine.data());
  ABSL_RETURN_IF_ERROR(FromRocks(writer.Open(path_)));
  std::string encoded;
  ABSL_RETURN_IF_ERROR(ReadTable(table.file, [&](std::string_view key, const Record& record) {
    return FromRocks(writer.Put(key, encoded.assign(record.value).append(record.Trailer())));
  }));
  return FromRocks(writer.Finish());
}

absl::Status StagedTable::Ingest(Time now) {
  ABSL_RETURN_IF_ERROR(store_.failure());
  Engine& engine = store_.engine();
  uint64_t file_bytes = 0;
  ABSL_RETURN_IF_ERROR(FromRocks(store_.env().GetFileSize(path_, &file_bytes)));
  ABSL_RETURN_IF_ERROR(AddSamplesOf(path_, store_.env(), engine.db().GetLatestSequenceNumber() + 1,
                                    engine.state().sampled_keys));
  store_.NoteIngest(now, record_bytes_, static_cast<int64_t>(file_bytes));
  return engine.Ingest({path_});
}

}  // namespace ebbkv::storage
