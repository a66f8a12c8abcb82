#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/synchronization/mutex.h"
#include "bulk/batch.h"
#include "bulk/spill.h"

namespace ebbkv::bulk {

// Where in the input a row is.
struct Origin {
  static constexpr int kOffsetBits = 44;
  static constexpr uint64_t kMaxFiles = uint64_t{1} << (64 - kOffsetBits);

  size_t file() const { return position >> kOffsetBits; }
  uint64_t offset() const { return position % (uint64_t{1} << kOffsetBits); }

  uint64_t position = 0;  // The number of its file, and below that its offset there.
  int64_t line = 0;
};

struct SortedRow : Row {
  Origin origin;
  int64_t value_bytes = 0;  // Even if the value was left out.
};

// Sorts more rows than memory holds, by key and then by origin. Keys and values are spilled apart,
// so that a pass over the keys is cheap.
class Sorter {
 public:
  // Sorted rows on disk.
  struct Run {
    Stretch keys;
    Stretch values;
  };

  // Collects the rows of one thread at a time.
  class Writer {
   public:
    Writer(const std::string& directory, size_t capacity);

    absl::Status Add(const Row& row, Origin origin);

   private:
    friend Sorter;
    struct Slot {
      uint64_t high;  // With `low`, the first bytes in which the keys may differ.
      uint64_t low;
      const char* row;
    };

    void Sort();
    absl::Status Spill();

    const size_t capacity_;
    std::unique_ptr<char[]> arena_;  // Rows fill it from the front, and slots from the back.
    size_t used_ = 0;
    std::span<Slot> slots_;
    SpillWriter keys_;
    SpillWriter values_;
    std::vector<Run> runs_;
  };

  // Of `memory`, it takes a half to fill `threads` writers at once, and a quarter to visit.
  Sorter(std::string directory, int64_t memory, int threads);

  // Lends a writer. Thread-safe.
  absl::Status Fill(absl::FunctionRef<absl::Status(Writer&)> fill);
  // Call it once, after all Fill() and before any Visit().
  absl::Status Finish();

  using Visitor = absl::FunctionRef<absl::Status(const SortedRow&)>;
  absl::Status Visit(bool with_values, Visitor visit) const;

 private:
  absl::Status MergeDown();

  const std::string directory_;
  const size_t writer_bytes_;
  const size_t max_runs_;
  absl::Mutex mutex_;
  std::vector<std::unique_ptr<Writer>> idle_ ABSL_GUARDED_BY(mutex_);
  std::vector<Run> runs_;
};

}  // namespace ebbkv::bulk
