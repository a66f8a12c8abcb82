#include "storage/census.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <ranges>
#include <utility>

#include "storage/feed_terms.h"

namespace ebbkv::storage {
namespace {

struct Hider {
  size_t row;
  Time since;
};

// The nearer table is the cheaper to push down, and the earlier time is when the bytes died.
Hider Combine(const std::optional<Hider>& a, Hider b) {
  return a ? Hider{std::max(a->row, b.row), std::min(a->since, b.since)} : b;
}

// Compares a key's start, which is padded with zeros, with as much of a bound.
int Compare(std::string_view key_start, std::string_view bound) {
  if (const int order =
          key_start.substr(0, bound.size()).compare(bound.substr(0, key_start.size()))) {
    return order;
  }
  return static_cast<int>(key_start.find_first_not_of('\0', bound.size()) !=
                          std::string_view::npos);
}

// Where the start of the key cannot tell, it says yes.
bool MayContain(const KeyRange& range, std::string_view key_start) {
  const bool end_is_exact = range.end.size() <= key_start.size() && !range.end.ends_with('\0');
  const int to_end = Compare(key_start, range.end);
  return Compare(key_start, range.begin) >= 0 && (end_is_exact ? to_end < 0 : to_end <= 0);
}

bool MayContainChanges(const KeyRange& range, std::string_view key_start) {
  constexpr size_t kLaneBytes = TableSummary::kLaneStartBytes;
  const std::string_view lane = range.begin;
  const bool is_by_stamp =
      range.end.starts_with(lane) && range.end.size() == lane.size() + sizeof(Stamp);
  if (!is_by_stamp) return MayContain(range, key_start.substr(0, kLaneBytes));
  if (lane.size() <= kLaneBytes) return MayContain(range, key_start);
  return key_start.starts_with(lane.substr(0, kLaneBytes)) &&
         key_start.substr(kLaneBytes) < std::string_view(range.end).substr(lane.size());
}

// Scales the samples to the table's true size, so that a table with all of them hidden is all dead.
double SampleScale(const TableSummary& summary) {
  int64_t weight = 0;
  for (const auto& sample : summary.samples) weight += sample.weight;
  return static_cast<double>(summary.record_bytes) /
         static_cast<double>(std::max<int64_t>(weight, 1));
}

// What the tables seen so far, going from newest to oldest, have overwritten or deleted.
class NewerTables {
 public:
  void Add(const TableSummary& summary, Hider table) {
    const auto add_key = [&](uint64_t hash) {
      auto& hider = keys_[hash];
      hider = Combine(hider, table);
    };
    for (const auto& sample : summary.samples) add_key(sample.key_hash);
    std::ranges::for_each(summary.marks, add_key);
    for (const auto& deleted : summary.deleted_ranges) ranges_.emplace_back(&deleted.range, table);
  }

  std::vector<Census::Hidden> HiddenIn(const Table& table) const {
    const TableSummary& summary = *table.summary;
    Ranges overlapping;
    for (const auto& [range, deleter] : ranges_ | std::views::reverse) {
      // This needs no samples, of which a small table may have none.
      if (range->Contains(table.smallest_key) && range->Contains(table.largest_key)) {
        return {{summary.samples.size(), deleter.row, summary.record_bytes, deleter.since, {}}};
      }
      if (table.smallest_key < range->end && range->begin <= table.largest_key) {
        overlapping.emplace_back(range, deleter);
      }
    }

    std::vector<Census::Hidden> hidden;
    const double scale = SampleScale(summary);
    for (size_t i = 0; i < summary.samples.size(); ++i) {
      const auto& sample = summary.samples[i];
      const auto key = keys_.find(sample.key_hash);
      std::optional<Hider> hider = key == keys_.end() ? std::nullopt : key->second;
      const std::string_view start = summary.KeyStartOf(sample);
      const auto may_contain = start.starts_with(kChangesClass) ? MayContainChanges : MayContain;
      for (const auto& [range, deleter] : overlapping) {
        if (may_contain(*range, start)) hider = Combine(hider, deleter);
      }
      if (!hider) continue;
      const int64_t bytes = std::llround(static_cast<double>(sample.weight) * scale);
      hidden.push_back({i, hider->row, bytes, hider->since, sample.deadline});
    }
    return hidden;
  }

 private:
  using Ranges = std::vector<std::pair<const KeyRange*, Hider>>;

  absl::flat_hash_map<uint64_t, std::optional<Hider>> keys_;
  Ranges ranges_;
};

}  // namespace

int64_t Census::Row::Tombstones(Time time) const {
  return written <= time ? table.summary->tombstone_bytes : 0;
}

int64_t Census::Row::Dead(Time time) const {
  int64_t dead = Expired(time);
  for (const Hidden& part : hidden) dead += part.CountsAt(time) ? part.bytes : 0;
  return std::min(dead, table.summary->record_bytes) + Tombstones(time);
}

Deadline Census::Row::FirstDeath() const {
  Time first = table.summary->expiry.first_deadline().value_or(Time::max());
  for (const Hidden& part : hidden) first = std::min(first, part.since);
  if (table.summary->tombstone_bytes > 0) first = std::min(first, written);
  return first == Time::max() ? Deadline() : first;
}

Census::Census(std::vector<Table> tables, const WriteTimeline& timeline, const Census& previous) {
  for (Table& table : tables) {
    const Time written = timeline.TimeOf(table.first_sequence);
    rows_.push_back({std::move(table), written, {}});
  }
  FindHidden();
  KeepAges(previous);
}

void Census::FindHidden() {
  NewerTables newer;
  for (size_t index = 0; index < rows_.size(); ++index) {
    Row& row = rows_[index];
    row.hidden = newer.HiddenIn(row.table);
    if (row.table.level < kLastLevel) newer.Add(*row.table.summary, {index, row.written});
  }
}

void Census::KeepAges(const Census& previous) {
  absl::flat_hash_map<std::pair<uint64_t, size_t>, Time> ages;
  for (const Row& row : previous.rows_) {
    for (const Hidden& part : row.hidden) ages[{row.table.number, part.sample}] = part.since;
  }
  for (Row& row : rows_) {
    for (Hidden& part : row.hidden) {
      const auto age = ages.find({row.table.number, part.sample});
      if (age != ages.end()) part.since = std::min(part.since, age->second);
    }
  }
}

int64_t Census::Bytes() const {
  int64_t bytes = 0;
  for (const Row& row : rows_) bytes += row.table.summary->bytes();
  return bytes;
}

int64_t Census::Dead(Time time) const {
  int64_t dead = 0;
  for (const Row& row : rows_) dead += row.Dead(time);
  return dead;
}

}  // namespace ebbkv::storage
