#include "bulk/sorter.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <iterator>
#include <tuple>
#include <utility>

#include "absl/status/status_macros.h"
#include "bulk/task_group.h"

namespace ebbkv::bulk {
namespace {

// It is followed by the key and, in an arena, by the value. It never leaves this process.
struct RowHeader {
  static constexpr int64_t kNoDeadline = INT64_MIN;

  static RowHeader Of(const Row& row, Origin origin) {
    return {row.hash, row.record.deadline ? ToUnixMillis(*row.record.deadline) : kNoDeadline,
            origin, static_cast<uint32_t>(row.key.size()),
            static_cast<uint32_t>(row.record.value.size())};
  }
  static RowHeader At(const char* bytes) {
    RowHeader header;
    std::memcpy(&header, bytes, sizeof header);
    return header;
  }
  std::string_view bytes() const { return {reinterpret_cast<const char*>(this), sizeof *this}; }

  uint64_t hash = 0;
  int64_t deadline = 0;
  Origin origin;
  uint32_t key_bytes = 0;
  uint32_t value_bytes = 0;
};

std::string_view KeyAt(const char* row) {
  return {row + sizeof(RowHeader), RowHeader::At(row).key_bytes};
}

// Eight bytes that compare as a number, with zeros past the end.
uint64_t WordAt(std::string_view key, size_t offset) {
  uint64_t word = 0;
  if (offset < key.size()) key.copy(reinterpret_cast<char*>(&word), sizeof word, offset);
  return std::byteswap(word);
}

class RunCursor {
 public:
  explicit RunCursor(const Sorter::Run& run) : keys_(run.keys), values_(run.values) {}

  bool has_more() const { return !keys_.at_end(); }
  const SortedRow& row() const { return row_; }
  bool Precedes(const RunCursor& other) const {
    const int order = row_.key.compare(other.row_.key);
    return order != 0 ? order < 0 : row_.origin.position < other.row_.origin.position;
  }

  absl::Status ReadKey() {
    DropValue();
    ABSL_ASSIGN_OR_RETURN(const std::string_view bytes, keys_.Take(sizeof(RowHeader)));
    const RowHeader header = RowHeader::At(bytes.begin());
    ABSL_ASSIGN_OR_RETURN(row_.key, keys_.Take(header.key_bytes));
    row_.record = {};
    if (header.deadline != RowHeader::kNoDeadline) {
      row_.record.deadline = FromUnixMillis(header.deadline);
    }
    row_.hash = header.hash;
    row_.origin = header.origin;
    row_.value_bytes = header.value_bytes;
    return absl::OkStatus();
  }

  // Only when the row's turn has come, so that one large value at most is in memory.
  absl::Status ReadValue() {
    ABSL_ASSIGN_OR_RETURN(row_.record.value, values_.Take(row_.value_bytes));
    return absl::OkStatus();
  }

  void DropValue() { values_.Shrink(); }

 private:
  SpillReader keys_;
  SpillReader values_;
  SortedRow row_;
};

// Unlike a pop and a push, this takes two comparisons while one run stays first.
void SiftDown(std::span<RunCursor*> heap) {
  for (size_t parent = 0, child = 1; child < heap.size(); parent = child, child = 2 * child + 1) {
    if (child + 1 < heap.size() && heap[child + 1]->Precedes(*heap[child])) ++child;
    if (heap[parent]->Precedes(*heap[child])) return;
    std::swap(heap[parent], heap[child]);
  }
}

absl::Status Merge(std::span<const Sorter::Run> runs, bool with_values, Sorter::Visitor visit) {
  std::vector<RunCursor> cursors(runs.begin(), runs.end());
  std::vector<RunCursor*> heap;
  for (RunCursor& cursor : cursors) {
    ABSL_RETURN_IF_ERROR(cursor.ReadKey());
    heap.push_back(&cursor);
  }
  std::ranges::sort(heap, [](const RunCursor* a, const RunCursor* b) { return a->Precedes(*b); });
  while (!heap.empty()) {
    RunCursor& first = *heap.front();
    if (with_values) ABSL_RETURN_IF_ERROR(first.ReadValue());
    ABSL_RETURN_IF_ERROR(visit(first.row()));
    if (first.has_more()) {
      ABSL_RETURN_IF_ERROR(first.ReadKey());
    } else {
      first.DropValue();
      heap.front() = heap.back();
      heap.pop_back();
    }
    SiftDown(heap);
  }
  return absl::OkStatus();
}

absl::Status CutRun(SpillWriter& keys, SpillWriter& values, std::vector<Sorter::Run>& runs) {
  Sorter::Run& run = runs.emplace_back();
  ABSL_ASSIGN_OR_RETURN(run.keys, keys.Cut());
  ABSL_ASSIGN_OR_RETURN(run.values, values.Cut());
  return absl::OkStatus();
}

absl::Status SpillRow(const Row& row, Origin origin, SpillWriter& keys, SpillWriter& values) {
  ABSL_RETURN_IF_ERROR(
      keys.Append(std::string(RowHeader::Of(row, origin).bytes()).append(row.key)));
  return values.Append(row.record.value);
}

}  // namespace

Sorter::Writer::Writer(const std::string& directory, size_t capacity)
    : capacity_(capacity / sizeof(Slot) * sizeof(Slot)),
      arena_(std::make_unique_for_overwrite<char[]>(capacity_)),
      slots_(reinterpret_cast<Slot*>(arena_.get() + capacity_), 0),
      keys_(directory),
      values_(directory) {}

absl::Status Sorter::Writer::Add(const Row& row, Origin origin) {
  const size_t cost = sizeof(RowHeader) + row.bytes() + sizeof(Slot);
  if (cost > capacity_) {
    ABSL_RETURN_IF_ERROR(SpillRow(row, origin, keys_, values_));
    return CutRun(keys_, values_, runs_);
  }
  if (used_ + slots_.size_bytes() + cost > capacity_) ABSL_RETURN_IF_ERROR(Spill());
  slots_ = {slots_.data() - 1, slots_.size() + 1};
  slots_.front().row = arena_.get() + used_;
  const RowHeader header = RowHeader::Of(row, origin);
  for (const std::string_view bytes : {header.bytes(), row.key, row.record.value}) {
    used_ += bytes.copy(arena_.get() + used_, bytes.size());
  }
  return absl::OkStatus();
}

void Sorter::Writer::Sort() {
  std::ranges::reverse(slots_);  // Into the order of the input, which is often that of the keys.
  std::string_view common = KeyAt(slots_.front().row);
  for (const Slot& slot : slots_) {
    const std::string_view key = KeyAt(slot.row);
    if (key.starts_with(common)) continue;
    common = {common.begin(), std::ranges::mismatch(common, key).in1};
  }
  for (Slot& slot : slots_) {
    const std::string_view key = KeyAt(slot.row);
    slot.high = WordAt(key, common.size());
    slot.low = WordAt(key, common.size() + sizeof slot.high);
  }
  std::ranges::sort(slots_, [](const Slot& a, const Slot& b) {
    if (a.high != b.high) return a.high < b.high;
    if (a.low != b.low) return a.low < b.low;
    return std::pair(KeyAt(a.row), RowHeader::At(a.row).origin.position) <
           std::pair(KeyAt(b.row), RowHeader::At(b.row).origin.position);
  });
}

absl::Status Sorter::Writer::Spill() {
  constexpr size_t kRowsAhead = 8;
  if (slots_.empty()) return absl::OkStatus();
  Sort();
  for (size_t i = 0; i < slots_.size(); ++i) {
    const char* ahead = slots_[std::min(i + kRowsAhead, slots_.size() - 1)].row;
    for (int line = 0; line < 4; ++line) __builtin_prefetch(ahead + ptrdiff_t{64} * line);
    const RowHeader header = RowHeader::At(slots_[i].row);
    const std::string_view front(slots_[i].row, sizeof header + header.key_bytes);
    ABSL_RETURN_IF_ERROR(keys_.Append(front));
    ABSL_RETURN_IF_ERROR(values_.Append({front.end(), header.value_bytes}));
  }
  slots_ = slots_.last(0);
  used_ = 0;
  return CutRun(keys_, values_, runs_);
}

Sorter::Sorter(std::string directory, int64_t memory, int threads)
    : directory_(std::move(directory)),
      writer_bytes_(std::min(memory / 2 / threads, 128 * kMiB)),
      max_runs_(std::max<size_t>(memory / 4 / (2 * kSpillBlockBytes), 2)) {}

absl::Status Sorter::Fill(absl::FunctionRef<absl::Status(Writer&)> fill) {
  std::unique_ptr<Writer> writer;
  {
    const absl::MutexLock lock(mutex_);
    if (idle_.empty()) idle_.push_back(std::make_unique<Writer>(directory_, writer_bytes_));
    writer = std::move(idle_.back());
    idle_.pop_back();
  }
  absl::Status status = fill(*writer);
  const absl::MutexLock lock(mutex_);
  idle_.push_back(std::move(writer));
  return status;
}

absl::Status Sorter::Finish() {
  const absl::MutexLock lock(mutex_);
  TaskGroup spills("sort", static_cast<int>(idle_.size()), 0);
  for (const auto& writer : idle_) {
    ABSL_RETURN_IF_ERROR(spills.Add(0, [&writer = *writer] { return writer.Spill(); }));
  }
  ABSL_RETURN_IF_ERROR(spills.Wait());
  for (const auto& writer : idle_) std::ranges::move(writer->runs_, std::back_inserter(runs_));
  idle_.clear();
  while (runs_.size() > max_runs_) ABSL_RETURN_IF_ERROR(MergeDown());
  return absl::OkStatus();
}

// Makes one run of the oldest, and of no more than it has to.
absl::Status Sorter::MergeDown() {
  const size_t count = std::min(max_runs_, runs_.size() - max_runs_ + 1);
  SpillWriter keys(directory_);
  SpillWriter values(directory_);
  const auto spill = [&](const SortedRow& row) { return SpillRow(row, row.origin, keys, values); };
  ABSL_RETURN_IF_ERROR(Merge(std::span(runs_).first(count), /*with_values=*/true, spill));
  runs_.erase(runs_.begin(), runs_.begin() + static_cast<ptrdiff_t>(count));
  return CutRun(keys, values, runs_);
}

absl::Status Sorter::Visit(bool with_values, Visitor visit) const {
  return Merge(runs_, with_values, visit);
}

}  // namespace ebbkv::bulk
