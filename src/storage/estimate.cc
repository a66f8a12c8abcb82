#include "storage/estimate.h"

#include <algorithm>
#include <utility>

#include "absl/functional/function_ref.h"
#include "storage/disk_guard.h"
#include "storage/reclaim_plan.h"

namespace ebbkv::storage {
namespace {

// For a table that lists no keyspaces.
KeyspaceTag OnlyKeyspaceOf(const Table& table) {
  const KeyspaceTag first = TagOf(table.smallest_key);
  const KeyRange* deleted = nullptr;
  // A deleted range stretches the table to its end, which is the start of the next keyspace.
  for (const DeletedRange& one : table.summary->deleted_ranges) {
    if (one.range.end == table.largest_key) deleted = &one.range;
  }
  const KeyspaceTag last = TagOf(deleted != nullptr ? deleted->begin : table.largest_key);
  return first == last ? first : KeyspaceTag::kUntold;
}

// The part of a row that is in one of the keyspaces that its table lists.
Census::Row PartOf(const Census::Row& row, const KeyspaceTally& part) {
  const TableSummary& whole = *row.table.summary;
  const auto listed = [&](KeyspaceTag tag) {
    return std::ranges::binary_search(whole.keyspaces, tag, {}, &KeyspaceTally::keyspace)
               ? tag
               : KeyspaceTag::kUntold;
  };
  Census::Row piece{{.summary = std::make_shared<TableSummary>(part.tally)}, row.written};
  for (const Census::Hidden& hidden : row.hidden) {
    if (hidden.sample == whole.samples.size() ||
        listed(TagOf(whole.KeyStartOf(whole.samples[hidden.sample]))) == part.keyspace) {
      piece.hidden.push_back(hidden);
    }
  }
  return piece;
}

}  // namespace

Estimate::Estimate(std::shared_ptr<const Census> census, UnflushedWrites::Report unflushed,
                   const Inflow& inflow, int64_t disk_bytes, Time now,
                   const ReclaimOptions& options)
    : census_(std::move(census)),
      unflushed_(std::move(unflushed)),
      inflow_(inflow),
      disk_bytes_(disk_bytes),
      now_(now),
      options_(options) {
  inflow_.AdvanceTo(now);
}

int64_t Estimate::Bytes() const {
  int64_t bytes = census_->Bytes();
  for (const KeyspaceTally& slice : unflushed_.slices) bytes += slice.tally.bytes();
  return bytes;
}

int64_t Estimate::DeadIn(const Tally& slice, Time time) const {
  return slice.expiry.ExpiredBy(time) + (unflushed_.oldest <= time ? slice.tombstone_bytes : 0);
}

int64_t Estimate::DeadBy(Time time) const {
  int64_t dead = census_->Dead(time);
  for (const KeyspaceTally& slice : unflushed_.slices) dead += DeadIn(slice.tally, time);
  return dead;
}

Usage Estimate::Total() const {
  const Time cutoff = now_ - options_.after;
  Time first_death = cutoff;
  for (const Census::Row& row : census_->rows()) {
    first_death = std::min(first_death, row.FirstDeath().value_or(cutoff));
  }
  for (const KeyspaceTally& slice : unflushed_.slices) {
    first_death = std::min(first_death, slice.tally.expiry.first_deadline().value_or(cutoff));
  }

  const int64_t dead = DeadBy(now_);
  const int64_t live = Bytes() - dead;
  const auto expiring = [&](Millis within) {
    return std::max<int64_t>(0, DeadBy(now_ + within) - dead);
  };
  return {.live_bytes = live,
          .dead_bytes = dead,
          .overdue_bytes = std::min(dead, DeadBy(cutoff)),
          .allowed_overdue_bytes = AllowedOverdueBytes(live, options_.slack),
          .disk_bytes = disk_bytes_,
          .oldest_overdue = cutoff - first_death,
          .forecast = {expiring(std::chrono::minutes(1)), expiring(std::chrono::hours(1)),
                       expiring(std::chrono::days(1))}};
}

absl::btree_map<KeyspaceTag, Estimate::KeyspaceUsage> Estimate::ByKeyspace(
    std::span<const Millis> spans) const {
  absl::btree_map<KeyspaceTag, KeyspaceUsage> usages;
  const auto add = [&](KeyspaceTag tag, int64_t bytes, absl::FunctionRef<int64_t(Time)> dead_by) {
    KeyspaceUsage& usage = usages[tag];
    const int64_t dead = dead_by(now_);
    usage.live_bytes += bytes - dead;
    usage.dead_bytes += dead;
    usage.overdue_bytes += std::min(dead, dead_by(now_ - options_.after));
    usage.expiring.resize(spans.size());
    int64_t expiring = 0;
    for (size_t i = 0; i < spans.size(); ++i) {
      // The samples of what is hidden could make it fall.
      expiring = std::max(expiring, dead_by(now_ + spans[i]) - dead);
      usage.expiring[i] += expiring;
    }
  };
  const auto add_row = [&](KeyspaceTag tag, const Census::Row& row) {
    add(tag, row.table.summary->bytes(), [&](Time time) { return row.Dead(time); });
  };

  for (const Census::Row& row : census_->rows()) {
    const std::vector<KeyspaceTally>& parts = row.table.summary->keyspaces;
    if (parts.empty()) add_row(OnlyKeyspaceOf(row.table), row);
    for (const KeyspaceTally& part : parts) add_row(part.keyspace, PartOf(row, part));
  }
  for (const auto& [tag, slice] : unflushed_.slices) {
    add(tag, slice.bytes(), [&](Time time) { return DeadIn(slice, time); });
  }
  return usages;
}

Estimate::DiskRange Estimate::DiskAfter(Millis span) const {
  if (span == Millis(0)) return {disk_bytes_, disk_bytes_};
  int64_t file_bytes = 0;
  for (const Census::Row& row : census_->rows()) file_bytes += row.table.file_bytes;
  // A small table is mostly its footer, which says nothing of how the data compresses.
  const double compression =
      static_cast<double>(file_bytes + kMiB) / static_cast<double>(census_->Bytes() + kMiB);
  const auto with = [&](int64_t more_bytes) {
    const auto change = static_cast<int64_t>(static_cast<double>(more_bytes) * compression);
    return std::max<int64_t>(0, disk_bytes_ + change);
  };

  // Once writes stop, the logs drain into tables, and only the reserve is left beside those.
  const auto least = [&](int64_t gone) {
    const double tables = static_cast<double>(Bytes() - gone) * compression;
    return span < options_.after
               ? with(-gone)
               : std::min(with(-gone), static_cast<int64_t>(tables) + DiskGuard::kMinReserveBytes);
  };

  if (!options_.enabled) return {least(0), with(inflow_.PileAfter(span, span))};
  const int64_t gone = DeadBy(now_ + span - options_.after);
  const int64_t pile = inflow_.PileAfter(span, options_.after);
  const int64_t piled_and_dead = inflow_.PileAfter(span, span) - pile;
  const int64_t kept =
      std::min(gone + piled_and_dead, AllowedOverdueBytes(Bytes() - gone + pile, options_.slack));
  return {least(gone), with(pile + kept - gone)};
}

}  // namespace ebbkv::storage
