#include "storage/reclaim_plan.h"

#include <algorithm>
#include <functional>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "storage/disk_guard.h"

namespace ebbkv::storage {
namespace {

constexpr int64_t kFixedAllowance = 8 * kMiB;
// Larger jobs are cut up, so that one does not keep the rest waiting past their deadline.
constexpr int64_t kMaxJobBytes = 512 * kMiB;
// A table smaller than this has too few blocks to be cut up.
constexpr int64_t kMinSplitBytes = 32 * kKiB;
constexpr int64_t kSmallTableBytes = 2 * kMiB;
constexpr size_t kSmallTablesToMerge = 16;
// A cautious guess at how fast compaction gets through dead data.
constexpr int64_t kAssumedBytesPerSecond = 100 * kMiB;
// What any job costs in syncs and bookkeeping, as bytes written.
constexpr int64_t kJobOverheadBytes = 64 * kKiB;
// A job that frees this many times its cost is worth running even within the budget.
constexpr double kBargain = 3;

// Null if the table has neither a decision nor the delete of one. A transaction's lock counts as
// one, since it too holds a value without its deadline.
const Tally* DecisionsIn(const Table& table) {
  const KeyspaceTag tag = TagOf({&kDecisionClass, 1});
  const TableSummary& summary = *table.summary;
  if (summary.keyspaces.empty()) return TagOf(table.smallest_key) == tag ? &summary : nullptr;
  const auto own = std::ranges::find_if(summary.keyspaces, [&](const KeyspaceTally& part) {
    return part.keyspace == tag || part.keyspace == KeyspaceTag::kUntold;
  });
  const bool may_hold = own != summary.keyspaces.end() && TagOf(table.largest_key) >= tag;
  return may_hold ? &own->tally : nullptr;
}

class Planner {
 public:
  Planner(const Census& census, const PlanInputs& inputs)
      : census_(census), inputs_(inputs), jobs_(census), options_(inputs.options) {
    for (size_t row = 0; row < census.rows().size(); ++row) {
      const Tally* decisions = DecisionsIn(TableAt(row));
      if (decisions != nullptr && decisions->record_bytes > 0) oldest_with_decision_ = row;
    }
    const int64_t dead = census.Dead(inputs.now);
    // The estimates need a margin, so the budget is tighter than the promise.
    budget_ =
        AllowedOverdueBytes(census.Bytes() - dead, options_.slack * 0.75) - kFixedAllowance / 2;
    const Millis work(dead * 1000 / std::min(options_.bytes_per_second, kAssumedBytesPerSecond));
    due_ = inputs.now - std::max(Millis(0), options_.after / 2 - work);
    last_call_ = due_ - options_.after / 4;
    if (inputs.disk_is_full) {
      budget_ = std::min(budget_, census.Bytes() / 100);
      due_ = last_call_ = inputs.now;
    } else if (inputs.hurry) {
      budget_ = 0;
      due_ = last_call_ = std::min(*inputs.hurry, inputs.now);
    }
  }

  Plan Choose() const {
    const bool needed = Exceeded(due_);
    const bool urgent = Exceeded(last_call_);
    Plan plan;
    for (Candidate& candidate : Candidates(urgent ? last_call_ : due_)) {
      if (!needed && candidate.score < kBargain) break;
      if (!urgent && candidate.worth_waiting) break;
      // Cutting a table up for a job that can wait would only be undone by the next merge.
      if (needed) Shrink(candidate.job);
      std::string blocker = BlockerOf(candidate.job);
      if (blocker.empty()) return {std::move(candidate.job), ""};
      if (needed && plan.blocker.empty()) plan.blocker = std::move(blocker);
    }
    if (!needed) plan.job = MergeSmallTables();
    return plan;
  }

 private:
  struct Candidate {
    CompactionJob job;
    double score;
    bool worth_waiting;  // Much of what it would write is about to die.
  };

  const Table& TableAt(size_t row) const { return census_.rows()[row].table; }

  bool MustErase(size_t row, Time by) const {
    return options_.slack == 0 && HasPassed(TableAt(row).summary->expiry.first_deadline(), by);
  }

  // A deleted decision may hold a value that has expired, and only its delete can erase that.
  bool MustLower(size_t row, Time by) const {
    if (options_.slack != 0 || census_.rows()[row].written > by) return false;
    const Tally* decisions = DecisionsIn(TableAt(row));
    return decisions != nullptr && decisions->tombstone_bytes > 0 && row < oldest_with_decision_ &&
           TableAt(row).level < kLastLevel;
  }

  bool Exceeded(Time by) const {
    for (size_t row = 0; row < census_.rows().size(); ++row) {
      if (MustErase(row, by) || MustLower(row, by)) return true;
    }
    return census_.Dead(by) > budget_;
  }

  // The filter has no floor for a replica that has moved away, so only its deletion can erase it.
  bool IsErasureStuck(Time by) const {
    for (size_t row = 0; row < census_.rows().size(); ++row) {
      if (MustErase(row, by) && IsStuck(row)) return true;
    }
    return false;
  }

  bool LowersRangeDelete(const CompactionJob& job) const {
    const Table& top = TableAt(job.rows.front());
    return job.output_level > top.level && !top.summary->deleted_ranges.empty();
  }

  // The jobs that help with what was dead `by` then, best first.
  std::vector<Candidate> Candidates(Time by) const {
    const bool only_erasing = census_.Dead(by) <= budget_ && Exceeded(by);
    const bool stuck = IsErasureStuck(by);
    std::vector<Candidate> candidates;
    const auto consider = [&](CompactionJob job) {
      const bool erases =
          std::ranges::any_of(job.rows, [&](size_t row) { return MustErase(row, by); }) ||
          (stuck && LowersRangeDelete(job)) ||
          (MustLower(job.rows.front(), by) && job.output_level > TableAt(job.rows.front()).level);
      if (!erases && (only_erasing || Gain(job, by) == 0)) return;
      const int64_t freed = jobs_.Freed(job, inputs_.now);
      const int64_t read = jobs_.BytesRead(job);
      const int64_t written = read - freed;
      const int64_t dying = jobs_.Freed(job, inputs_.now + options_.after / 4) - freed;
      const int64_t cost = written + dying + read / 16 + kJobOverheadBytes;
      const double score = static_cast<double>(Gain(job, due_)) / static_cast<double>(cost);
      candidates.push_back({std::move(job), score, dying * 4 > written && dying > 0});
    };
    for (size_t row = 0; row < census_.rows().size(); ++row) {
      consider(jobs_.PushDown(row));
      if (CompactionJob job = jobs_.Rewrite(row); job.covers_older_data) consider(std::move(job));
    }
    std::ranges::stable_sort(candidates, std::greater(), &Candidate::score);
    return candidates;
  }

  // RocksDB never merges tables that overlap nothing, as those of rising keys do.
  std::optional<CompactionJob> MergeSmallTables() const {
    CompactionJob job;
    for (size_t row = 0; row < census_.rows().size(); ++row) {
      const Table& table = TableAt(row);
      const bool small = table.file_bytes < kSmallTableBytes && !table.being_compacted;
      if (!small || table.level != job.output_level) job = {.output_level = table.level};
      if (small) job.rows.push_back(row);
      if (job.rows.size() >= kSmallTablesToMerge) {
        if (DiskNeeded(job) <= inputs_.free_disk_bytes) return job;
        job.rows.erase(job.rows.begin());
      }
    }
    return std::nullopt;
  }

  int64_t Gain(const CompactionJob& job, Time by) const {
    return jobs_.Freed(job, by) + jobs_.Approached(job, by) / 2;
  }

  int64_t DiskNeeded(const CompactionJob& job) const {
    // The extra covers an error in the estimate of what is dead.
    const int64_t written = jobs_.FileBytesWritten(job, inputs_.now);
    return written + written / 8 + kJobOverheadBytes;
  }

  bool IsStuck(size_t row) const { return inputs_.stuck_tables.contains(TableAt(row).number); }

  // Replaces a job that is too large by a first step towards it: pushing fewer tables, or cutting
  // the top table into pieces that each overlap a part of the level below.
  void Shrink(CompactionJob& job) const {
    const int64_t limit = std::min(kMaxJobBytes, inputs_.free_disk_bytes);
    if (DiskNeeded(job) <= limit) return;
    if (TableAt(job.rows.front()).level == 0 && job.output_level > 0) {
      job = jobs_.PushDown(jobs_.OldestUnsorted());
      if (DiskNeeded(job) <= limit) return;
    }
    const size_t top = job.rows.front();
    if (job.rows.size() <= 3 || job.output_level == 1) return;
    if (TableAt(top).file_bytes < kMinSplitBytes || IsStuck(top)) return;
    const int64_t pieces = 2 * DiskNeeded(job) / std::max<int64_t>(limit, 1);
    job = {.rows = {top},
           .output_level = job.output_level - 1,
           .output_file_bytes = std::max(TableAt(top).file_bytes / pieces, 4 * kKiB)};
  }

  // Empty if the job can run now.
  std::string BlockerOf(const CompactionJob& job) const {
    if (DiskNeeded(job) > inputs_.free_disk_bytes) {
      return NeedsDisk(DiskNeeded(job), inputs_.free_disk_bytes);
    }
    if (std::ranges::any_of(job.rows, [&](size_t row) { return TableAt(row).being_compacted; })) {
      return "it is waiting for another compaction of the same tables";
    }
    const size_t top = job.rows.front();
    if (job.output_level == TableAt(top).level && IsStuck(top)) {
      return absl::StrCat("rewriting table ", TableAt(top).number, " freed nothing; it will retry");
    }
    return "";
  }

  const Census& census_;
  const PlanInputs& inputs_;
  const JobBuilder jobs_;
  const ReclaimOptions& options_;
  size_t oldest_with_decision_ = 0;  // A row.
  int64_t budget_;
  Time due_;        // Bytes dead by then count against the budget.
  Time last_call_;  // Bytes dead by then cannot wait for more to die.
};

}  // namespace

int64_t AllowedOverdueBytes(int64_t live_bytes, double slack) {
  return static_cast<int64_t>(static_cast<double>(live_bytes) * slack) + kFixedAllowance;
}

Plan PlanReclaim(const Census& census, const PlanInputs& inputs) {
  return Planner(census, inputs).Choose();
}

}  // namespace ebbkv::storage
