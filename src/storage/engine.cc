#include "storage/engine.h"

#include <rocksdb/cache.h>
#include <rocksdb/db.h>
#include <rocksdb/filter_policy.h>
#include <rocksdb/sst_file_reader.h>
#include <rocksdb/table.h>

#include <algorithm>
#include <bit>
#include <thread>
#include <utility>

#include "absl/status/status_macros.h"
#include "storage/compaction_job.h"
#include "storage/record_cache.h"
#include "storage/rocks_hooks.h"
#include "storage/rocks_status.h"

namespace ebbkv::storage {
namespace {

constexpr const char* kMetaFamily = "meta";
constexpr int64_t kMemoryPerCacheSlot = 4 * kKiB;

rocksdb::CompressionType ToRocks(Compression compression) {
  switch (compression) {
    case Compression::kNone:
      return rocksdb::kNoCompression;
    case Compression::kLz4:
      return rocksdb::kLZ4Compression;
    case Compression::kZstd:
      return rocksdb::kZSTD;
  }
  std::unreachable();
}

rocksdb::DBOptions DbOptions(const Options& options, rocksdb::Env& env, EngineState& state) {
  rocksdb::DBOptions db;
  db.env = &env;
  db.create_if_missing = true;
  db.create_missing_column_families = true;
  db.info_log = NewLogger(options.log);
  db.listeners.push_back(NewListener(state, options.log));
  db.stats_dump_period_sec = 0;
  db.stats_persist_period_sec = 0;
  db.max_bgerror_resume_count = 0;

  // Where writes are not synced at once, a power loss leaves holes that look like damage.
  const bool strict = options.sync == SyncMode::kAlways && !options.accept_wal_damage;
  db.wal_recovery_mode = strict ? rocksdb::WALRecoveryMode::kTolerateCorruptedTailRecords
                                : rocksdb::WALRecoveryMode::kPointInTimeRecovery;

  // The WAL can go only when both families have been flushed.
  db.atomic_flush = true;
  // A table's marks depend on the samples of every older table, so flushes run one at a time.
  db.max_background_flushes = 1;
  db.max_background_compactions =
      std::clamp(static_cast<int>(std::thread::hardware_concurrency()) / 2, 1, 8);
  db.allow_concurrent_memtable_write = false;  // There is one writer.

  // Preallocation would give an empty store about 80 MB.
  db.allow_fallocate = false;
  db.max_manifest_file_size = 512 * kKiB;
  db.max_manifest_space_amp_pct = 100;
  // Spreads out write-back, which would otherwise hold up the WAL's syncs.
  db.bytes_per_sync = kMiB;
  return db;
}

rocksdb::BlockBasedTableOptions TableLayout() {
  rocksdb::BlockBasedTableOptions table;
  table.filter_policy.reset(rocksdb::NewBloomFilterPolicy(10));
  table.data_block_index_type = rocksdb::BlockBasedTableOptions::kDataBlockBinaryAndHash;
  table.flush_block_policy_factory = NewLargeValuePolicy();
  return table;
}

// Of the memory budget, a quarter goes to memtables and five eighths to the block cache, which
// also holds indexes, filters and single records. The rest is left for requests and compactions.
std::shared_ptr<rocksdb::Cache> NewBlockCache(int64_t memory_bytes) {
  rocksdb::HyperClockCacheOptions cache(memory_bytes / 8 * 5);
  cache.num_shard_bits = memory_bytes < kGiB ? 0 : 2;  // Each must hold the largest value.
  cache.min_avg_entry_charge = 128;                    // For small records.
  return cache.MakeSharedCache();
}

rocksdb::ColumnFamilyOptions DataOptions(const Options& options,
                                         std::shared_ptr<rocksdb::Cache> cache,
                                         EngineState& state) {
  rocksdb::ColumnFamilyOptions data = TableOptions(options.compression, state);
  data.max_write_buffer_number = 4;
  data.write_buffer_size = std::min(options.memory_bytes / 16, 256 * kMiB);
  data.memtable_whole_key_filtering = true;
  data.memtable_prefix_bloom_size_ratio = 0.02;

  data.num_levels = kLastLevel + 1;
  data.target_file_size_base = kTableFileBytes;
  data.compaction_filter_factory = NewExpiryFilter(state);
  // The reclaimer knows which tables are worth rewriting; their age says nothing.
  data.ttl = 0;
  data.periodic_compaction_seconds = 0;

  rocksdb::BlockBasedTableOptions table = TableLayout();
  table.block_cache = std::move(cache);
  table.cache_index_and_filter_blocks = true;
  table.pin_l0_filter_and_index_blocks_in_cache = true;
  data.table_factory.reset(rocksdb::NewBlockBasedTableFactory(table));
  return data;
}

rocksdb::ColumnFamilyOptions MetaOptions() {
  rocksdb::ColumnFamilyOptions meta;
  meta.write_buffer_size = 8 * kMiB;
  meta.max_write_buffer_number = 4;
  meta.compression = rocksdb::kNoCompression;
  return meta;
}

// Recovering the WAL writes a table, whose marks need the samples of the existing ones.
absl::Status LoadSampledKeys(const std::string& path, rocksdb::Env& env,
                             SampledKeys& sampled_keys) {
  std::vector<std::string> names;
  ABSL_RETURN_IF_ERROR(FromRocks(env.GetChildren(path, &names)));
  for (const std::string& name : names) {
    if (!name.ends_with(".sst")) continue;
    // A crash leaves half-written tables. If a real one is damaged, opening the store says so.
    AddSamplesOf(absl::StrCat(path, "/", name), env, 0, sampled_keys).IgnoreError();
  }
  return absl::OkStatus();
}

}  // namespace

rocksdb::ColumnFamilyOptions TableOptions(Compression compression, EngineState& state) {
  rocksdb::ColumnFamilyOptions data;
  data.compression = ToRocks(compression);
  data.table_properties_collector_factories.push_back(NewSummaryCollector(state));
  data.table_factory.reset(rocksdb::NewBlockBasedTableFactory(TableLayout()));
  return data;
}

absl::Status AddSamplesOf(const std::string& table, rocksdb::Env& env, uint64_t sequence,
                          SampledKeys& sampled_keys) {
  rocksdb::Options options;
  options.env = &env;
  rocksdb::SstFileReader reader(options);
  ABSL_RETURN_IF_ERROR(FromRocks(reader.Open(table)));
  const auto summary = ReadSummary(*reader.GetTableProperties()).value_or(TableSummary());
  for (const auto& sample : summary.samples) sampled_keys.Add(sample.key_hash, sequence);
  return absl::OkStatus();
}

absl::Status EngineState::failure() const {
  const absl::MutexLock lock(mutex_);
  return failure_;
}

std::shared_ptr<const FeedTerms> EngineState::feed_terms() const {
  const absl::MutexLock lock(mutex_);
  return feed_terms_;
}

// A region whose record is damaged says so when it begins to serve.
void EngineState::AdoptFeedTerms(std::string_view record) {
  const FeedTerms told = FeedTerms::Decode(record).value_or(FeedTerms());
  const absl::MutexLock lock(mutex_);
  FeedTerms terms = *feed_terms_;
  if (terms.Adopt(told)) feed_terms_ = std::make_shared<FeedTerms>(std::move(terms));
}

void EngineState::set_failure(absl::Status failure) {
  const absl::MutexLock lock(mutex_);
  failure_ = std::move(failure);
}

Engine::Engine() = default;

Engine::~Engine() {
  for (auto* family : families_) db_->DestroyColumnFamilyHandle(family).PermitUncheckedError();
}

absl::StatusOr<std::unique_ptr<Engine>> Engine::Open(const std::string& path,
                                                     const Options& options, rocksdb::Env& env,
                                                     bool lazy_wal) {
  std::unique_ptr<Engine> engine(new Engine);
  EngineState& state = engine->state_;
  ABSL_RETURN_IF_ERROR(FromRocks(env.CreateDirIfMissing(path)));
  ABSL_RETURN_IF_ERROR(LoadSampledKeys(path, env, state.sampled_keys));
  rocksdb::DBOptions db = DbOptions(options, env, state);
  if (lazy_wal) {
    db.wal_recovery_mode = rocksdb::WALRecoveryMode::kPointInTimeRecovery;
    // Notices a file that lacks its end, though the next is there.
    db.track_and_verify_wals = true;
  }
  const auto cache = NewBlockCache(options.memory_bytes);
  engine->records_ = std::make_unique<RecordCache>(
      cache, std::bit_floor<size_t>(options.memory_bytes / kMemoryPerCacheSlot));
  const rocksdb::Status opened =
      rocksdb::DB::Open(db, path,
                        {{rocksdb::kDefaultColumnFamilyName, DataOptions(options, cache, state)},
                         {kMetaFamily, MetaOptions()}},
                        &engine->families_, &engine->db_);
  if (opened.IsCorruption() && !options.accept_wal_damage) {
    return absl::DataLossError(absl::StrCat(
        FromRocks(opened).message(),
        "; if the damage is in the WAL, --accept-wal-damage keeps the writes before it"));
  }
  ABSL_RETURN_IF_ERROR(FromRocks(opened));
  return engine;
}

absl::StatusOr<std::unique_ptr<Engine>> Engine::OpenReadOnly(const std::string& path,
                                                             rocksdb::WalFilter& wal_reader) {
  std::unique_ptr<Engine> engine(new Engine);
  rocksdb::DBOptions db;
  db.info_log = NewLogger(Options().log);
  db.wal_filter = &wal_reader;
  ABSL_RETURN_IF_ERROR(FromRocks(rocksdb::DB::OpenForReadOnly(
      db, path, {{rocksdb::kDefaultColumnFamilyName, {}}, {kMetaFamily, MetaOptions()}},
      &engine->families_, &engine->db_)));
  return engine;
}

absl::Status Engine::Ingest(const std::vector<std::string>& tables) {
  const RecordCache::Upheaval upheaval(*records_);
  rocksdb::IngestExternalFileOptions options;
  options.link_files = true;
  return FromRocks(db_->IngestExternalFile(data(), tables, options));
}

absl::StatusOr<std::string> Engine::ReadMeta(std::string_view key) const {
  std::string value;
  const rocksdb::Status status = db_->Get({}, meta(), key, &value);
  if (!status.IsNotFound()) ABSL_RETURN_IF_ERROR(FromRocks(status));
  return value;
}

absl::StatusOr<std::vector<std::string>> Engine::ListMeta(std::string_view prefix) const {
  std::vector<std::string> values;
  const std::unique_ptr<rocksdb::Iterator> it(db_->NewIterator({}, meta()));
  for (it->Seek(prefix); it->Valid() && it->key().starts_with(prefix); it->Next()) {
    values.push_back(it->value().ToString());
  }
  ABSL_RETURN_IF_ERROR(FromRocks(it->status()));
  return values;
}

}  // namespace ebbkv::storage
