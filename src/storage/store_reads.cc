#include <rocksdb/db.h>
#include <rocksdb/table_properties.h>

#include <algorithm>
#include <chrono>

#include "absl/container/fixed_array.h"
#include "absl/status/status_macros.h"
#include "storage/rocks_status.h"
#include "storage/store.h"

namespace ebbkv::storage {
namespace {

// One Walk() ends at whichever of these comes first.
constexpr int kMaxWalkRecords = 16'384;
constexpr int kMaxWalkTombstonesInARow = 16'384;
constexpr Millis kMaxWalkTime{10};

absl::Status Visit(size_t index, const rocksdb::Status& status, const rocksdb::Slice& value,
                   Store::ReadVisitor visit) {
  if (status.IsNotFound()) return absl::OkStatus();
  if (!status.ok()) return FromRocks(status);
  const auto record = Record::Decode(value.ToStringView());
  if (!record) return BadRecord();
  visit(index, *record);
  return absl::OkStatus();
}

}  // namespace

absl::Status Store::Read(std::span<const std::string_view> keys, ReadVisitor visit) const {
  if (keys.empty()) return absl::OkStatus();
  rocksdb::ReadOptions options;
  if (keys.size() == 1) {
    rocksdb::PinnableSlice value;
    const rocksdb::Status status = engine_->db().Get(options, engine_->data(), keys[0], &value);
    return Visit(0, status, value, visit);
  }

  constexpr size_t kInline = 32;
  const absl::FixedArray<rocksdb::Slice, kInline> slices(keys.begin(), keys.end());
  absl::FixedArray<rocksdb::PinnableSlice, kInline> values(keys.size());
  absl::FixedArray<rocksdb::Status, kInline> statuses(keys.size());
  options.value_size_soft_limit = kMaxReadBytes;
  engine_->db().MultiGet(options, engine_->data(), keys.size(), slices.data(), values.data(),
                         statuses.data());
  if (std::ranges::any_of(statuses, &rocksdb::Status::IsAborted)) {
    return absl::OutOfRangeError("the values are too large to read at once");
  }
  for (size_t i = 0; i < keys.size(); ++i) {
    ABSL_RETURN_IF_ERROR(Visit(i, statuses[i], values[i], visit));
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
