#include <rocksdb/db.h>
#include <rocksdb/table_properties.h>

#include <algorithm>
#include <chrono>

#include "absl/container/fixed_array.h"
#include "absl/container/inlined_vector.h"
#include "absl/status/status_macros.h"
#include "storage/record_cache.h"
#include "storage/rocks_status.h"
#include "storage/store.h"

namespace ebbkv::storage {
namespace {

// One Walk() ends at whichever of these comes first.
constexpr int kMaxWalkRecords = 16'384;
constexpr int kMaxWalkTombstonesInARow = 16'384;
constexpr Millis kMaxWalkTime{10};

constexpr size_t kInlineKeys = 32;

absl::Status Visit(size_t index, std::string_view encoded, Store::ReadVisitor visit) {
  const auto record = Record::Decode(encoded);
  if (!record) return BadRecord();
  visit(index, *record);
  return absl::OkStatus();
}

// What RocksDB had under some keys at one moment.
class Fetched {
 public:
  Fetched(const Engine& engine, std::span<const std::string_view> keys)
      : values_(keys.size()), statuses_(keys.size()) {
    if (keys.empty()) return;
    rocksdb::ReadOptions options;
    if (keys.size() == 1) {
      statuses_[0] = engine.db().Get(options, engine.data(), keys[0], values_.data());
      return;
    }
    const absl::FixedArray<rocksdb::Slice, kInlineKeys> slices(keys.begin(), keys.end());
    options.value_size_soft_limit = Store::kMaxReadBytes;
    engine.db().MultiGet(options, engine.data(), keys.size(), slices.data(), values_.data(),
                         statuses_.data());
  }

  absl::Status status() const {
    for (const rocksdb::Status& status : statuses_) {
      if (status.IsAborted()) {
        return absl::OutOfRangeError("the values are too large to read at once");
      }
      if (!status.ok() && !status.IsNotFound()) return FromRocks(status);
    }
    return absl::OkStatus();
  }

  std::optional<std::string_view> Find(size_t index) const {
    return statuses_[index].ok() ? std::optional(values_[index].ToStringView()) : std::nullopt;
  }

 private:
  absl::FixedArray<rocksdb::PinnableSlice, kInlineKeys> values_;
  absl::FixedArray<rocksdb::Status, kInlineKeys> statuses_;
};

}  // namespace

absl::Status Store::Read(std::span<const std::string_view> keys, ReadVisitor visit) const {
  const Fetched fetched(*engine_, keys);
  ABSL_RETURN_IF_ERROR(fetched.status());
  for (size_t i = 0; i < keys.size(); ++i) {
    if (const auto record = fetched.Find(i)) ABSL_RETURN_IF_ERROR(Visit(i, *record, visit));
  }
  return absl::OkStatus();
}

absl::Status Store::ReadCached(std::span<const std::string_view> keys, ReadVisitor visit) const {
  RecordCache::Lookup cached(engine_->records(), keys);
  absl::InlinedVector<std::string_view, kInlineKeys> missing;
  for (size_t i = 0; i < keys.size(); ++i) {
    if (!cached.Find(i)) missing.push_back(keys[i]);
  }
  const Fetched fetched(*engine_, missing);
  ABSL_RETURN_IF_ERROR(fetched.status());
  // Otherwise the two parts would be of different moments.
  if (keys.size() > 1 && !cached.IsCurrent()) return Read(keys, visit);

  for (size_t i = 0, next = 0; i < keys.size(); ++i) {
    std::optional<std::string_view> record = cached.Find(i);
    if (!record) {
      record = fetched.Find(next++);
      if (record) cached.Keep(i, *record);
    }
    if (record) ABSL_RETURN_IF_ERROR(Visit(i, *record, visit));
  }
  return absl::OkStatus();
}

int64_t Store::EstimateTableBytes(const KeyRange& range) const {
  const rocksdb::Range theirs(range.begin, range.end);
  uint64_t bytes = 0;
  engine_->db().GetApproximateSizes(engine_->data(), &theirs, 1, &bytes).PermitUncheckedError();
  return static_cast<int64_t>(bytes);
}

int64_t Store::EstimateBytes(std::span<const KeyRange> ranges, double inflation) const {
  double bytes = 0;
  for (const KeyRange& ours : ranges) {
    const rocksdb::Range range(ours.begin, ours.end);
    const int64_t in_tables = EstimateTableBytes(ours);
    uint64_t records = 0;
    uint64_t in_memory = 0;
    engine_->db().GetApproximateMemTableStats(engine_->data(), range, &records, &in_memory);
    bytes += static_cast<double>(in_tables) * inflation + static_cast<double>(in_memory);
  }
  return static_cast<int64_t>(bytes);
}

double Store::MeasureInflation() const {
  rocksdb::TablePropertiesCollection tables;
  engine_->db().GetPropertiesOfAllTables(engine_->data(), &tables).PermitUncheckedError();
  uint64_t raw = 1;
  uint64_t stored = 1;
  for (const auto& [name, table] : tables) {
    raw += table->raw_key_size + table->raw_value_size;
    stored += table->data_size + table->index_size + table->filter_size;
  }
  return static_cast<double>(raw) / static_cast<double>(stored);
}

absl::Status Store::Walk(KeyRange& range, WalkVisitor visit, Direction direction,
                         absl::FunctionRef<bool()> may_begin) const {
  if (range.empty()) return absl::OkStatus();
  const bool forward = direction == Direction::kForward;
  const auto stop_at = std::chrono::steady_clock::now() + kMaxWalkTime;
  const KeyRange bounds = range;
  const rocksdb::Slice begin = bounds.begin;
  const rocksdb::Slice end = bounds.end;
  rocksdb::ReadOptions options;
  options.iterate_lower_bound = &begin;
  options.iterate_upper_bound = &end;
  options.max_skippable_internal_keys = kMaxWalkTombstonesInARow;
  options.fill_cache = false;
  const std::unique_ptr<rocksdb::Iterator> it(engine_->db().NewIterator(options, engine_->data()));
  if (!may_begin()) return absl::OkStatus();

  int records = 0;
  for (forward ? it->SeekToFirst() : it->SeekToLast(); it->Valid();
       forward ? it->Next() : it->Prev()) {
    const auto record = Record::Decode(it->value().ToStringView());
    if (!record) return BadRecord();
    const std::string_view key = it->key().ToStringView();
    const bool wants_more = visit(key, *record);
    range.ResumeAfter(key, direction);
    if (!wants_more || ++records == kMaxWalkRecords || std::chrono::steady_clock::now() > stop_at) {
      return absl::OkStatus();
    }
  }
  if (it->status().IsIncomplete()) {
    // It gave up among tombstones, and this is the key that it had reached.
    std::string reached;
    ABSL_RETURN_IF_ERROR(FromRocks(it->GetProperty("rocksdb.iterator.internal-key", &reached)));
    if (range.Contains(reached)) range.ResumeAt(reached, direction);
    return absl::OkStatus();
  }
  ABSL_RETURN_IF_ERROR(FromRocks(it->status()));
  range.begin = range.end;
  return absl::OkStatus();
}

}  // namespace ebbkv::storage
