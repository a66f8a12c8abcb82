#include "storage/unflushed_writes.h"

#include <algorithm>
#include <iterator>

#include "ebbkv/options.h"

namespace ebbkv::storage {
namespace {

// RocksDB flushes when it likes, so up to one slice is counted both here and in a table.
constexpr int64_t kSliceBytes = 2 * kMiB;
// Few, because sorting them happens on the write path.
constexpr size_t kSamplesPerSlice = 512;
constexpr size_t kKeyspacesPerSlice = 256;

}  // namespace

int64_t UnflushedWrites::Report::FlushBytes(Time time) const {
  int64_t bytes = 0;
  for (const auto& [keyspace, slice] : slices) {
    bytes += slice.bytes() - slice.ExpiredValueBytes(time);
  }
  return bytes;
}

void UnflushedWrites::Add(const Entry& entry, uint64_t sequence) {
  newest_ = entry.stamp.time();
  inflow_.AdvanceTo(newest_);
  if (!last_is_open_) {
    slices_.emplace_back().oldest = newest_;
    open_ = KeyspaceTallies(kKeyspacesPerSlice, kSamplesPerSlice);
    last_is_open_ = true;
  }
  Slice& slice = slices_.back();
  slice.last_sequence = sequence;
  slice.effects += std::ssize(entry.effects);
  for (const Effect& effect : entry.effects) {
    const int64_t bytes = effect.bytes();
    added_bytes_ += bytes;
    slice.bytes += bytes;
    slice.deletes_range |= effect.kind == Effect::Kind::kDeleteRange;
    if (effect.kind == Effect::Kind::kPut) {
      open_.Of(effect.key).AddPut(effect.key, bytes, effect.deadline);
      inflow_.Add(bytes, effect.deadline);
    } else {
      open_.Of(effect.key).AddDelete(bytes);
    }
  }
  if (slice.bytes >= kSliceBytes) CloseSlice();
}

void UnflushedWrites::CloseSlice() {
  if (last_is_open_) slices_.back().keyspaces = open_.Build();
  last_is_open_ = false;
}

void UnflushedWrites::DropThrough(uint64_t sequence) {
  while (!slices_.empty() && slices_.front().last_sequence <= sequence) slices_.pop_front();
  if (slices_.empty()) last_is_open_ = false;
}

int64_t UnflushedWrites::bytes() const {
  int64_t bytes = 0;
  for (const Slice& slice : slices_) bytes += slice.bytes;
  return bytes;
}

UnflushedWrites::Report UnflushedWrites::Describe() const {
  Report report;
  if (slices_.empty()) return report;
  report.oldest = slices_.front().oldest;
  report.newest = newest_;
  for (const Slice& slice : slices_) {
    std::ranges::copy(slice.keyspaces, std::back_inserter(report.slices));
    report.effects += slice.effects;
    report.deletes_range |= slice.deletes_range;
  }
  if (last_is_open_) std::ranges::move(open_.Build(), std::back_inserter(report.slices));
  return report;
}

}  // namespace ebbkv::storage
