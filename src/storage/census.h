#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "storage/table_summary.h"
#include "storage/write_timeline.h"

namespace ebbkv::storage {

inline constexpr int kLastLevel = 6;

// One table file.
struct Table {
  uint64_t number = 0;
  int level = 0;
  std::string smallest_key;
  std::string largest_key;
  uint64_t first_sequence = 0;
  uint64_t last_sequence = 0;
  int64_t file_bytes = 0;
  bool being_compacted = false;
  std::shared_ptr<const TableSummary> summary;  // Behind the safe point.
  std::shared_ptr<const TableSummary> stored_summary;
};

// How much of each table is dead at any time, worked out from the summaries alone. Immutable.
class Census {
 public:
  // Bytes of a table that a newer table has overwritten or deleted.
  struct Hidden {
    size_t sample;  // Index in the table's samples; one past them for the whole table.
    size_t by;      // Index of the nearest table that hides them.
    int64_t bytes;
    Time since;
    Deadline deadline;

    // Once they have expired, the histogram counts them instead.
    bool CountsAt(Time time) const { return since <= time && !HasPassed(deadline, time); }
  };

  struct Row {
    Table table;
    Time written;  // Of its oldest entry, and so the earliest that its tombstones died.
    std::vector<Hidden> hidden;

    int64_t Expired(Time time) const { return table.summary->expiry.ExpiredBy(time); }
    int64_t Tombstones(Time time) const;
    int64_t Dead(Time time) const;
    // When the first of its bytes died or will die.
    Deadline FirstDeath() const;
  };

  Census() = default;
  // `tables` are newest first: level 0 by age, then each level by key. What `previous` saw hidden
  // keeps its age, since compacting two newer versions into one loses the time of the first.
  Census(std::vector<Table> tables, const WriteTimeline& timeline, const Census& previous);

  std::span<const Row> rows() const { return rows_; }
  int64_t Bytes() const;
  int64_t Dead(Time time) const;

 private:
  void FindHidden();
  void KeepAges(const Census& previous);

  std::vector<Row> rows_;
};

}  // namespace ebbkv::storage
