#include "storage/compaction_job.h"

#include <algorithm>
#include <string_view>

namespace ebbkv::storage {

JobBuilder::JobBuilder(const Census& census) : rows_(census.rows()), hides_(rows_.size()) {
  for (size_t row = 0; row < rows_.size(); ++row) {
    std::fill(level_begin_.begin() + rows_[row].table.level + 1, level_begin_.end(), row + 1);
    for (const auto& part : rows_[row].hidden) hides_[part.by].push_back({row, &part});
  }
}

std::vector<size_t> JobBuilder::Overlapping(const CompactionJob& job, int level) const {
  std::string_view smallest = rows_[job.rows.front()].table.smallest_key;
  std::string_view largest;
  for (const size_t row : job.rows) {
    smallest = std::min<std::string_view>(smallest, rows_[row].table.smallest_key);
    largest = std::max<std::string_view>(largest, rows_[row].table.largest_key);
  }
  const auto sorted = rows_.first(level_begin_[level + 1]).subspan(level_begin_[level]);
  const auto first = std::ranges::partition_point(
      sorted, [&](const Census::Row& row) { return row.table.largest_key < smallest; });

  std::vector<size_t> overlapping;
  for (auto row = first; row != sorted.end() && row->table.smallest_key <= largest; ++row) {
    overlapping.push_back(level_begin_[level] + (row - sorted.begin()));
  }
  return overlapping;
}

bool JobBuilder::CoversOlderData(const CompactionJob& job) const {
  // RocksDB keeps every tombstone that it writes to level 0.
  if (job.output_level == 0) return true;
  for (int level = job.output_level + 1; level <= kLastLevel; ++level) {
    if (!Overlapping(job, level).empty()) return true;
  }
  return false;
}

CompactionJob JobBuilder::PushDown(size_t row) const {
  CompactionJob job{.rows = {row}, .output_level = rows_[row].table.level};
  for (size_t older = row + 1; older < level_begin_[1]; ++older) job.rows.push_back(older);

  std::vector<size_t> below;
  while (below.empty() && job.output_level < kLastLevel) {
    below = Overlapping(job, ++job.output_level);
  }
  job.rows.insert(job.rows.end(), below.begin(), below.end());
  job.covers_older_data = CoversOlderData(job);
  return job;
}

CompactionJob JobBuilder::Rewrite(size_t row) const {
  CompactionJob job{.rows = {row}, .output_level = rows_[row].table.level};
  job.covers_older_data = CoversOlderData(job);
  return job;
}

int64_t JobBuilder::Freed(const CompactionJob& job, Time time) const {
  int64_t freed = 0;
  for (const size_t index : job.rows) {
    const Census::Row& row = rows_[index];
    const TableSummary& summary = *row.table.summary;
    int64_t records = job.covers_older_data ? summary.ExpiredValueBytes(time) : row.Expired(time);
    for (const auto& part : row.hidden) {
      if (part.CountsAt(time) && std::ranges::binary_search(job.rows, part.by)) {
        records += part.bytes;
      }
    }
    freed += std::min(records, summary.record_bytes);
    if (!job.covers_older_data) freed += row.Tombstones(time);
  }
  return freed;
}

int64_t JobBuilder::Approached(const CompactionJob& job, Time time) const {
  int64_t approached = 0;
  for (const size_t index : job.rows) {
    if (rows_[index].table.level == job.output_level) continue;
    if (job.covers_older_data) approached += rows_[index].Tombstones(time);
    for (const auto& [row, part] : hides_[index]) {
      if (part->CountsAt(time) && !std::ranges::binary_search(job.rows, row)) {
        approached += part->bytes;
      }
    }
  }
  return approached;
}

int64_t JobBuilder::BytesRead(const CompactionJob& job) const {
  int64_t bytes = 0;
  for (const size_t row : job.rows) bytes += rows_[row].table.summary->bytes();
  return bytes;
}

int64_t JobBuilder::FileBytesWritten(const CompactionJob& job, Time time) const {
  int64_t file_bytes = 0;
  for (const size_t row : job.rows) file_bytes += rows_[row].table.file_bytes;
  const double freed_share = static_cast<double>(Freed(job, time)) /
                             static_cast<double>(std::max<int64_t>(BytesRead(job), 1));
  return static_cast<int64_t>(static_cast<double>(file_bytes) * (1 - freed_share));
}

}  // namespace ebbkv::storage
