#include "index/family.h"

#include <rocksdb/convenience.h>

#include <memory>

#include "absl/status/status_macros.h"
#include "index/stored_key.h"
#include "storage/rocks_status.h"

namespace ebbkv::index {
namespace {

using storage::FromRocks;

rocksdb::WriteOptions WithoutWal() {
  rocksdb::WriteOptions options;
  options.disableWAL = true;
  return options;
}

}  // namespace

absl::Status Family::Checked(const rocksdb::Status& outcome) const {
  if (!outcome.IsCorruption()) return FromRocks(outcome);
  is_damaged_ = true;
  return absl::DataLossError("the replica is damaged (" + outcome.ToString() +
                             "); refresh it, which loads it again");
}

absl::Status Family::Lookup(std::span<const std::string_view> keys, std::span<const size_t> shards,
                            std::span<std::optional<RecordLocation>> found) const {
  std::vector<std::string> stored(keys.size());
  for (size_t i = 0; i < keys.size(); ++i) EncodeKey(shards[i], keys[i], stored[i]);
  const std::vector<rocksdb::Slice> slices(stored.begin(), stored.end());
  std::vector<rocksdb::PinnableSlice> values(keys.size());
  std::vector<rocksdb::Status> outcomes(keys.size());
  {
    const absl::ReaderMutexLock lock(replacing_);
    ABSL_RETURN_IF_ERROR(failure_);
    rocks_.db().MultiGet({}, handle(), keys.size(), slices.data(), values.data(), outcomes.data());
  }
  for (size_t i = 0; i < keys.size(); ++i) {
    if (outcomes[i].IsNotFound()) continue;
    ABSL_RETURN_IF_ERROR(Checked(outcomes[i]));
    found[i] = dictionary_.Decode(values[i].ToStringView());
    if (!found[i]) return storage::BadRecord();
  }
  return absl::OkStatus();
}

absl::Status Family::Walk(
    absl::FunctionRef<absl::Status(std::string_view, std::string_view)> visit) const {
  rocksdb::ReadOptions options;
  options.fill_cache = false;
  std::unique_ptr<rocksdb::Iterator> it;
  {
    const absl::ReaderMutexLock lock(replacing_);
    ABSL_RETURN_IF_ERROR(failure_);
    it.reset(rocks_.db().NewIterator(options, handle()));
  }
  for (it->SeekToFirst(); it->Valid(); it->Next()) {
    ABSL_RETURN_IF_ERROR(visit(it->key().ToStringView(), it->value().ToStringView()));
  }
  return Checked(it->status());
}

absl::Status Family::ForEach(const Visitor& visit) const {
  return Walk([&](std::string_view key, std::string_view value) {
    const std::optional<RecordLocation> location = dictionary_.Decode(value);
    return location ? visit(DecodeKey(key), *location) : storage::BadRecord();
  });
}

absl::StatusOr<int64_t> Family::Count() const {
  int64_t count = 0;
  ABSL_RETURN_IF_ERROR(Walk([&](std::string_view, std::string_view) {
    ++count;
    return absl::OkStatus();
  }));
  return count;
}

int64_t Family::DiskBytes() const {
  uint64_t bytes = 0;
  rocks_.db().GetIntProperty(handle(), rocksdb::DB::Properties::kLiveSstFilesSize, &bytes);
  return static_cast<int64_t>(bytes);
}

absl::Status Family::Clear(size_t shard) {
  const std::string begin = ShardPrefix(shard);
  const std::string end = begin + static_cast<char>(kKeyForms);
  const rocksdb::Slice first(begin);
  const rocksdb::Slice last(end);
  // The first frees the disk at once, but can leave older values, which the second hides.
  ABSL_RETURN_IF_ERROR(
      FromRocks(rocksdb::DeleteFilesInRange(&rocks_.db(), handle(), &first, &last)));
  return FromRocks(rocks_.db().DeleteRange(WithoutWal(), handle(), first, last));
}

absl::Status Family::Replace(std::span<const size_t> shards,
                             const std::vector<std::string>& tables) {
  rocksdb::IngestExternalFileOptions options;
  options.move_files = true;
  const absl::MutexLock lock(replacing_);
  for (const size_t shard : shards) failure_.Update(Clear(shard));
  if (!tables.empty()) {
    failure_.Update(FromRocks(rocks_.db().IngestExternalFile(handle(), tables, options)));
  }
  return failure_;
}

absl::Status Family::Write(rocksdb::WriteBatch& batch) {
  return FromRocks(rocks_.db().Write(WithoutWal(), &batch));
}

absl::Status Family::Flush() { return FromRocks(rocks_.db().Flush({}, handle())); }

absl::Status Family::Drop() { return FromRocks(rocks_.db().DropColumnFamily(handle())); }

absl::Status Family::health() const {
  if (is_damaged_) return absl::DataLossError("the replica is damaged; open it anew");
  const absl::ReaderMutexLock lock(replacing_);
  return failure_;
}

}  // namespace ebbkv::index
