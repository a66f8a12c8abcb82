#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "storage/census.h"

namespace ebbkv::storage {

inline constexpr int64_t kTableFileBytes = 32 * kMiB;

// A compaction that could be run: which tables it merges, and where the result goes.
struct CompactionJob {
  std::vector<size_t> rows;  // Indices in the census, ascending. The first is the newest table.
  int output_level = 0;
  int64_t output_file_bytes = kTableFileBytes;
  bool covers_older_data = true;  // If so, its tombstones have to stay.
};

// Builds valid jobs over a census, which must outlive it, and predicts what they achieve.
class JobBuilder {
 public:
  explicit JobBuilder(const Census& census);

  // Merges a table into the next level that overlaps it, or else moves it to the last.
  // A level 0 table takes all older ones along.
  CompactionJob PushDown(size_t row) const;
  // Rewrites a table where it is. Cheap, but it frees nothing that the table hides.
  CompactionJob Rewrite(size_t row) const;
  // The last table of level 0.
  size_t OldestUnsorted() const { return level_begin_[1] - 1; }

  // Of the bytes dead at `time`, those that the job removes.
  int64_t Freed(const CompactionJob& job, Time time) const;
  // Of the bytes dead at `time`, those under the job's output that it brings nearer to removal.
  int64_t Approached(const CompactionJob& job, Time time) const;
  int64_t BytesRead(const CompactionJob& job) const;
  // The size on disk of the job's output, if it runs at `time`.
  int64_t FileBytesWritten(const CompactionJob& job, Time time) const;

 private:
  // The rows of `level` that overlap those of `job`.
  std::vector<size_t> Overlapping(const CompactionJob& job, int level) const;
  bool CoversOlderData(const CompactionJob& job) const;

  struct HiddenRef {
    size_t row;
    const Census::Hidden* part;
  };

  std::span<const Census::Row> rows_;
  std::array<size_t, kLastLevel + 2> level_begin_{};
  std::vector<std::vector<HiddenRef>> hides_;  // For each row, what it hides.
};

}  // namespace ebbkv::storage
