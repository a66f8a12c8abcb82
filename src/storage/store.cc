#include "storage/store.h"

#include <rocksdb/db.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <utility>

#include "absl/status/status_macros.h"
#include "base/atomic_max.h"
#include "storage/policy_record.h"
#include "storage/record_cache.h"
#include "storage/rocks_status.h"
#include "storage/staged_table.h"

namespace ebbkv::storage {
namespace {

rocksdb::Status AddEffect(const Effect& effect, rocksdb::WriteBatch& batch) {
  switch (effect.kind) {
    case Effect::Kind::kPut: {
      const rocksdb::Slice key = effect.key;
      const std::string trailer = effect.record().Trailer();
      const std::array<rocksdb::Slice, 2> record = {effect.value, trailer};
      return batch.Put({&key, 1}, {record.data(), record.size()});
    }
    case Effect::Kind::kDelete:
      return batch.Delete(effect.key);
    case Effect::Kind::kDeleteRange:
      return batch.DeleteRange(effect.key, effect.value);
  }
  std::unreachable();
}

// By key, as neighbours share most of their way through the memtable, which is then in the
// processor's cache. Those of one key keep their order, and none passes a deleted range.
std::vector<const Effect*> InKeyOrder(const std::deque<Effect>& effects) {
  std::vector<const Effect*> order(effects.size());
  std::ranges::transform(effects, order.begin(), [](const Effect& effect) { return &effect; });
  if (!std::ranges::contains(effects, Effect::Kind::kDeleteRange, &Effect::kind)) {
    std::ranges::stable_sort(order, {}, [](const Effect* e) -> std::string_view { return e->key; });
  }
  return order;
}

absl::Status Commit(Engine& engine, const Entry& entry, rocksdb::WriteBatch& batch, bool sync) {
  RecordCache& records = engine.records();
  std::optional<RecordCache::Upheaval> upheaval;
  for (const Effect& effect : entry.effects) {
    records.BeginWrite(effect.key);
    if (effect.kind == Effect::Kind::kDeleteRange && !upheaval) upheaval.emplace(records);
  }
  rocksdb::WriteOptions options;
  options.sync = sync;
  const rocksdb::Status status = engine.db().Write(options, &batch);
  records.EndWrite();
  return FromRocks(status);
}

}  // namespace

Store::Store(std::unique_ptr<DataDir> dir, Options options, rocksdb::Env& env)
    : options_(std::move(options)), dir_(std::move(dir)), disk_(env, dir_->path()) {}

absl::StatusOr<std::unique_ptr<Store>> Store::Open(const std::string& path, const Options& options,
                                                   rocksdb::Env* env) {
  if (env == nullptr) env = rocksdb::Env::Default();
  ABSL_ASSIGN_OR_RETURN(auto dir, DataDir::Acquire(path));
  std::unique_ptr<Store> store(new Store(std::move(dir), options, *env));
  ABSL_RETURN_IF_ERROR(store->Recover(*env));
  return store;
}

absl::Status Store::Recover(rocksdb::Env& env) {
  disk_.ReleaseReserveIfShort();
  std::error_code ignored;
  std::filesystem::remove_all(DataDir::StagingPath(path()), ignored);
  ABSL_ASSIGN_OR_RETURN(floor_file_, FloorFile::Open(env, DataDir::FloorPath(path())));
  const bool lazy_wal = dir_->format() >= DataDir::kMemberFormatVersion;
  ABSL_ASSIGN_OR_RETURN(engine_, Engine::Open(DataDir::DbPath(path()), options_, env, lazy_wal));
  ABSL_RETURN_IF_ERROR(SyncDirectory(env, path()));
  ABSL_RETURN_IF_ERROR(LoadFeedTerms());  // While the filter has no floor or safe point.
  ABSL_ASSIGN_OR_RETURN(safe_point_file_, SafePointFile::Open(env, DataDir::SafePointPath(path())));
  engine_->state().safe_point = safe_point_rises().safe_point();

  ABSL_ASSIGN_OR_RETURN(const std::string member, engine_->ReadMeta(kMemberKey));
  engine_->state().is_member = !member.empty();

  // Opening has flushed the WAL, so all that it held is synced now.
  ABSL_ASSIGN_OR_RETURN(const std::string floor, engine_->ReadMeta(kFloorKey));
  applied_ = std::max(floor_file_->stamp(), Stamp(ByteReader(floor).Read<uint64_t>()));
  engine_->state().synced_floor = applied_.load();

  ABSL_ASSIGN_OR_RETURN(const std::string timeline, engine_->ReadMeta(kTimelineKey));
  const absl::MutexLock lock(mutex_);
  timeline_ = WriteTimeline::Decode(timeline);
  return absl::OkStatus();
}

absl::Status Store::LoadFeedTerms() {
  const auto adopt = [&](std::string_view, const Record& record) {
    engine_->state().AdoptFeedTerms(record.value);
    return true;
  };
  for (KeyRange rest = KeyRange::WithPrefix({kTermsClass}); !rest.empty();) {
    ABSL_RETURN_IF_ERROR(Walk(rest, adopt));
  }
  return absl::OkStatus();
}

absl::Status Store::Apply(const Entry& entry) {
  if (entry.effects.empty()) return RaiseFloor(entry.stamp);
  if (entry.table) {
    StagedTable staged(*this);
    ABSL_RETURN_IF_ERROR(staged.Write(*entry.table));
    ABSL_RETURN_IF_ERROR(staged.Ingest(entry.stamp.time()));
  }
  return Write(entry, entry.stamp, {}, options_.sync == SyncMode::kAlways || entry.reveals_expiry);
}

absl::Status Store::ApplyCommitted(const Entry& entry, std::span<const MetaChange> changes,
                                   bool sync) {
  if (std::ranges::contains(changes, kMemberKey, &MetaChange::key)) {
    engine_->state().is_member = true;
  }
  return Write(entry, std::max(entry.stamp, Stamp(applied().bits() + 1)), changes, sync);
}

void Store::NoteIngest(Time now, int64_t record_bytes, int64_t file_bytes) {
  engine_->state().flush_bytes += file_bytes;
  const absl::MutexLock lock(mutex_);
  ingested_bytes_ += record_bytes;
  timeline_changed_ |=
      timeline_.Note(engine_->db().GetLatestSequenceNumber() + 1, now, options_.reclaim.after);
}

absl::Status Store::PrepareForMembership() {
  if (dir_->format() < DataDir::kMemberFormatVersion) engine_->SyncEachClosedWal();
  ABSL_RETURN_IF_ERROR(FromRocks(env().CreateDirIfMissing(DataDir::RaftPath(path()))));
  ABSL_RETURN_IF_ERROR(SyncNames());
  return dir_->RaiseFormat(DataDir::kMemberFormatVersion);
}

absl::Status Store::RaiseFloor(Stamp stamp) {
  if (stamp.time() >= floor_limit_.load()) {
    const absl::Status cause = failure();
    return cause.ok() ? absl::UnavailableError("storage is recovering; try again") : cause;
  }
  ABSL_RETURN_IF_ERROR(Sync());
  ABSL_RETURN_IF_ERROR(floor_file_->Write(stamp));
  RaiseTo(engine_->state().synced_floor, stamp);
  applied_ = stamp;
  return absl::OkStatus();
}

absl::Status Store::RaiseSafePoint(Stamp safe_point, Time now) {
  if (safe_point <= this->safe_point()) return absl::OkStatus();
  ABSL_RETURN_IF_ERROR(safe_point_file_->Raise({safe_point, now}, options_.reclaim.after));
  RaiseTo(engine_->state().safe_point, safe_point);
  return absl::OkStatus();
}

absl::Status Store::Write(const Entry& entry, Stamp stamp, std::span<const MetaChange> changes,
                          bool sync) {
  ABSL_RETURN_IF_ERROR(failure());
  rocksdb::DB& db = engine_->db();
  size_t bytes = 0;
  for (const Effect& effect : entry.effects) bytes += effect.bytes() + 8;
  rocksdb::WriteBatch batch(bytes + 64);
  for (const Effect* effect : InKeyOrder(entry.effects)) {
    ABSL_RETURN_IF_ERROR(FromRocks(AddEffect(*effect, batch)));
  }

  const auto put_meta = [&](std::string_view key, std::string_view value) {
    return FromRocks(batch.Put(engine_->meta(), key, value));
  };
  for (const auto& [key, value] : changes) {
    ABSL_RETURN_IF_ERROR(value ? put_meta(key, *value)
                               : FromRocks(batch.Delete(engine_->meta(), key)));
  }
  if (!policy_stored_) ABSL_RETURN_IF_ERROR(put_meta(kPolicyKey, EncodePolicy(options_.reclaim)));
  {
    const absl::MutexLock lock(mutex_);
    timeline_changed_ |=
        timeline_.Note(db.GetLatestSequenceNumber() + 1, stamp.time(), options_.reclaim.after);
    if (std::exchange(timeline_changed_, false)) {
      ABSL_RETURN_IF_ERROR(put_meta(kTimelineKey, timeline_.Encode()));
    }
  }
  std::string floor;
  AppendBigEndian(floor, stamp.bits());
  ABSL_RETURN_IF_ERROR(put_meta(kFloorKey, floor));

  if (const absl::Status status = Commit(*engine_, entry, batch, sync); !status.ok()) {
    floor_limit_ = entry.valid_until;
    engine_->state().set_failure(status);
    return {status.code(), absl::StrCat(status.message(), "; the write may or may not be kept")};
  }

  policy_stored_ = true;
  for (const Effect& effect : entry.effects) {
    if (effect.key.starts_with(kTermsClass) && effect.kind == Effect::Kind::kPut) {
      engine_->state().AdoptFeedTerms(effect.value);
    }
  }
  wal_bytes_ += static_cast<int64_t>(batch.GetDataSize());
  if (sync) RaiseTo(engine_->state().synced_floor, stamp);
  applied_ = stamp;
  if (entry.effects.empty()) return absl::OkStatus();
  const absl::MutexLock lock(mutex_);
  unflushed_.Add(entry, db.GetLatestSequenceNumber());
  return absl::OkStatus();
}

absl::Status Store::Sync() {
  const Stamp applied = applied_;
  if (applied <= engine_->state().synced_floor.load()) return absl::OkStatus();
  if (const absl::Status status = FromRocks(engine_->db().SyncWAL()); !status.ok()) {
    engine_->state().set_failure(status);
    return status;
  }
  RaiseTo(engine_->state().synced_floor, applied);
  return absl::OkStatus();
}

absl::Status Store::Flush() {
  const int64_t needed = DescribeUnflushed().FlushBytes(floor()) * 9 / 8 + 256 * kKiB;
  if (const int64_t free = disk_.FreeBytes(); needed > free) {
    return absl::ResourceExhaustedError(NeedsDisk(needed, free));
  }
  rocksdb::DB& db = engine_->db();
  EngineState& state = engine_->state();
  const bool resuming = !failure().ok();
  const Stamp applied = applied_;
  const uint64_t sequence = db.GetLatestSequenceNumber();
  {
    const absl::MutexLock lock(mutex_);
    unflushed_.CloseSlice();
  }
  if (resuming) ABSL_RETURN_IF_ERROR(FromRocks(db.Resume()));
  rocksdb::FlushOptions flush;
  flush.allow_write_stall = true;
  ABSL_RETURN_IF_ERROR(FromRocks(db.Flush(flush, {engine_->data(), engine_->meta()})));

  RaiseTo(state.flushed_sequence, sequence);
  RaiseTo(state.synced_floor, applied);
  if (resuming) {
    floor_limit_ = Time::max();
    state.set_failure(absl::OkStatus());
    options_.log(LogLevel::kInfo, "writes resumed");
  }
  return absl::OkStatus();
}

Headroom Store::MeasureHeadroom() const {
  if (absl::Status status = failure(); !status.ok()) return {.failure = std::move(status)};
  absl::ReleasableMutexLock lock(mutex_);
  unflushed_.DropThrough(engine_->state().flushed_sequence);
  const int64_t unflushed = unflushed_.bytes();
  lock.Release();
  return disk_.Measure(unflushed);
}

rocksdb::Env& Store::env() const { return *engine_->db().GetEnv(); }

absl::Status Store::SyncNames() const { return SyncDirectory(env(), path()); }

int64_t Store::MemoryBytes() const {
  using Properties = rocksdb::DB::Properties;
  uint64_t memtables = 0;
  uint64_t cache = 0;
  engine_->db().GetIntProperty(Properties::kSizeAllMemTables, &memtables);
  engine_->db().GetIntProperty(Properties::kBlockCacheUsage, &cache);
  return static_cast<int64_t>(memtables + cache);
}

absl::StatusOr<uint64_t> Store::Identity() const {
  std::string identity;
  ABSL_RETURN_IF_ERROR(FromRocks(engine_->db().GetDbIdentity(identity)));
  return XXH3_64bits(identity.data(), identity.size()) >> 1 |
         1;  // Some clients hold it in a signed integer.
}

UnflushedWrites::Report Store::DescribeUnflushed() const {
  const absl::MutexLock lock(mutex_);
  unflushed_.DropThrough(engine_->state().flushed_sequence);
  return unflushed_.Describe();
}

Inflow Store::inflow() const {
  const absl::MutexLock lock(mutex_);
  return unflushed_.inflow();
}

WriteTimeline Store::timeline() const {
  const absl::MutexLock lock(mutex_);
  return timeline_;
}

BytesWritten Store::written() const {
  const absl::MutexLock lock(mutex_);
  return {.user = unflushed_.added_bytes() + ingested_bytes_,
          .wal = wal_bytes_,
          .flush = engine_->state().flush_bytes,
          .compaction = engine_->state().compaction_bytes};
}

}  // namespace ebbkv::storage
