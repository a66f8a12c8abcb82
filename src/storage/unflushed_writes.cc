#include "storage/unflushed_writes.h"

namespace ebbkv::storage {
namespace {

// RocksDB flushes when it likes, so up to one slice is counted both here and in a table.
constexpr int64_t kSliceBytes = 2 * kMiB;
// Few, because sorting them happens on the write path.
constexpr size_t kSamplesPerSlice = 512;

}  // namespace

int64_t UnflushedWrites::Report::FlushBytes(Time time) const {
  int64_t bytes = 0;
  for (const TableSummary& slice : slices) bytes += slice.bytes() - slice.ExpiredValueBytes(time);
  return bytes;
}

void UnflushedWrites::Add(const Entry& entry, uint64_t sequence) {
  newest_ = entry.stamp.time();
  if (!last_is_open_) {
    slices_.emplace_back().oldest = newest_;
    open_expiry_ = ExpiryHistogram::Builder(kSamplesPerSlice);
    last_is_open_ = true;
  }
  Slice& slice = slices_.back();
  slice.last_sequence = sequence;
  slice.effects += std::ssize(entry.effects);
  for (const Effect& effect : entry.effects) {
    const int64_t bytes = effect.bytes();
    const bool is_put = effect.kind == Effect::Kind::kPut;
    added_bytes_ += bytes;
    (is_put ? slice.summary.record_bytes : slice.summary.tombstone_bytes) += bytes;
    slice.deletes_range |= effect.kind == Effect::Kind::kDeleteRange;
    if (effect.deadline) {
      slice.summary.expiring_key_bytes += std::ssize(effect.key);
      open_expiry_.Add(*effect.deadline, bytes);
    }
  }
  if (slice.summary.bytes() >= kSliceBytes) CloseSlice();
}

void UnflushedWrites::CloseSlice() {
  if (last_is_open_) slices_.back().summary.expiry = open_expiry_.Build();
  last_is_open_ = false;
}

void UnflushedWrites::DropThrough(uint64_t sequence) {
  while (!slices_.empty() && slices_.front().last_sequence <= sequence) slices_.pop_front();
  if (slices_.empty()) last_is_open_ = false;
}

int64_t UnflushedWrites::bytes() const {
  int64_t bytes = 0;
  for (const Slice& slice : slices_) bytes += slice.summary.bytes();
  return bytes;
}

UnflushedWrites::Report UnflushedWrites::Describe() const {
  Report report;
  if (slices_.empty()) return report;
  report.oldest = slices_.front().oldest;
  report.newest = newest_;
  for (const Slice& slice : slices_) {
    report.slices.push_back(slice.summary);
    report.effects += slice.effects;
    report.deletes_range |= slice.deletes_range;
  }
  if (last_is_open_) report.slices.back().expiry = open_expiry_.Build();
  return report;
}

}  // namespace ebbkv::storage
