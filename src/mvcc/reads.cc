// Reads take no snapshot of the store. They look at a key's lock, then at its newest version, and
// then at its old ones. A commit moves data in the same direction, so none slips past them.

#include <algorithm>
#include <deque>
#include <functional>
#include <utility>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "base/units.h"
#include "mvcc/keys.h"
#include "mvcc/workspace.h"

namespace ebbkv::mvcc {
namespace {

using storage::Record;

// The most keys that a scan holds the locks of.
constexpr int64_t kMaxStretchKeys = 1024;

// The row that a lock gives its key. Empty if the reader passes it.
std::optional<Row> Meet(std::string key, Lock lock, const Snapshot& snapshot) {
  const bool writes = lock.kind == Lock::Kind::kPut || lock.kind == Lock::Kind::kDelete;
  if (!writes || std::max(lock.start, lock.min_commit) > snapshot.at ||
      std::ranges::contains(snapshot.passed, lock.start)) {
    return std::nullopt;
  }
  // With a TTL, the answer depends on the commit's timestamp, which the reader does not pass on.
  if (lock.value_ttl == Millis(0) && std::ranges::contains(snapshot.committed, lock.start)) {
    return Row{std::move(key), lock.kind == Lock::Kind::kPut, std::move(lock.value)};
  }
  lock.value = std::string();
  return Row{.key = std::move(key), .lock = std::move(lock)};
}

// Gathers an answer's rows, within the limit on replies.
class Rows {
 public:
  explicit Rows(Workspace& work) : rows_(work.answer().rows) {}

  int64_t count() const { return std::ssize(rows_); }

  absl::Status Add(Row row) {
    bytes_ += static_cast<int64_t>(sizeof row + row.key.size() + row.value.size());
    if (row.lock) bytes_ += std::ssize(row.lock->Encode());
    rows_.push_back(std::move(row));
    if (bytes_ <= kMaxTransferBytes) return absl::OkStatus();
    return absl::InvalidArgumentError(absl::StrCat("the reply would be over the limit of ",
                                                   FormatBytes(kMaxTransferBytes),
                                                   "; ask for fewer keys at a time"));
  }

 private:
  std::vector<Row>& rows_;
  int64_t bytes_ = 0;
};

// Visits all of a range, until `visit` fails or `is_done`.
absl::Status WalkAll(const Source& source, KeyRange range, Direction direction,
                     absl::FunctionRef<absl::Status(std::string_view, std::string_view)> visit,
                     absl::FunctionRef<bool()> is_done) {
  absl::Status status;
  const auto step = [&](std::string_view key, const Record& record) {
    status = visit(key, record.value);
    return status.ok() && !is_done();
  };
  while (status.ok() && !range.empty() && !is_done()) {
    ABSL_RETURN_IF_ERROR(source.walk(range, step, direction));
  }
  return status;
}

// Goes through its range in stretches. A first look at the versions only says where a stretch
// ends, so that it need not pass all the deleted locks beyond that.
class Scanner {
 public:
  Scanner(const Scan& scan, Workspace& work) : scan_(scan), work_(work), rows_(work) {}

  absl::Status Run() {
    while (!rest_.empty() && !IsFull()) {
      ABSL_ASSIGN_OR_RETURN(KeyRange stretch, NextStretch());
      ABSL_RETURN_IF_ERROR(LoadLocks(stretch));
      ABSL_RETURN_IF_ERROR(WalkAll(work_.source(), stretch, scan_.direction,
                                   std::bind_front(&Scanner::Visit, this),
                                   std::bind_front(&Scanner::IsFull, this)));
      ABSL_RETURN_IF_ERROR(AddLockedBefore(std::nullopt));
      ABSL_RETURN_IF_ERROR(work_.CheckSafePoint(scan_.snapshot.at));
      (forward() ? rest_.begin : rest_.end) = forward() ? stretch.end : stretch.begin;
    }
    return absl::OkStatus();
  }

 private:
  bool forward() const { return scan_.direction == Direction::kForward; }
  bool IsFull() const { return rows_.count() >= scan_.limit; }

  // Ends `stretch` where a walk that has left `unseen` has stopped.
  void EndAt(const KeyRange& unseen, KeyRange& stretch) const {
    if (unseen.empty()) return;
    (forward() ? stretch.end : stretch.begin) = forward() ? unseen.begin : unseen.end;
  }

  absl::StatusOr<KeyRange> NextStretch() {
    // It grows with each, in case most keys turn out to be deleted or expired.
    stretch_keys_ = std::clamp(scan_.limit - rows_.count(),
                               std::min(2 * stretch_keys_, kMaxStretchKeys), kMaxStretchKeys);
    int64_t keys = 0;
    KeyRange unseen = rest_;
    ABSL_RETURN_IF_ERROR(work_.source().walk(
        unseen, [&](std::string_view, const Record&) { return ++keys < stretch_keys_; },
        scan_.direction));
    KeyRange stretch = rest_;
    EndAt(unseen, stretch);
    return stretch;
  }

  // Shortens the stretch if it has more locks than can be held.
  absl::Status LoadLocks(KeyRange& stretch) {
    absl::Status status;
    int64_t bytes = 0;
    const auto keep = [&](std::string_view stored, const Record& record) {
      absl::StatusOr<Lock> lock = Lock::Decode(record.value, scan_.with_values);
      status = lock.status();
      if (!status.ok()) return false;
      if (auto row = Meet(LockedKey(stored), *std::move(lock), scan_.snapshot)) {
        locked_.push_back(*std::move(row));
        bytes += std::ssize(record.value);
      }
      return std::ssize(locked_) < stretch_keys_ && bytes < kFullPartBytes;
    };
    KeyRange unseen = LockRange(stretch);
    ABSL_RETURN_IF_ERROR(work_.source().walk(unseen, keep, scan_.direction));
    EndAt({LockedKey(unseen.begin), LockedKey(unseen.end)}, stretch);
    return status;
  }

  absl::Status Add(Row row) {
    if (IsFull() || !(row.found || row.lock)) return absl::OkStatus();
    if (!scan_.with_values) row.value = std::string();
    return rows_.Add(std::move(row));
  }

  // Without a key, all that are left.
  absl::Status AddLockedBefore(std::optional<std::string_view> key) {
    for (; !locked_.empty(); locked_.pop_front()) {
      Row& row = locked_.front();
      if (key && (forward() ? row.key >= *key : row.key <= *key)) break;
      ABSL_RETURN_IF_ERROR(Add(std::move(row)));
    }
    return absl::OkStatus();
  }

  absl::Status Visit(std::string_view key, std::string_view bytes) {
    ABSL_RETURN_IF_ERROR(AddLockedBefore(key));
    if (!locked_.empty() && locked_.front().key == key) return absl::OkStatus();
    ABSL_ASSIGN_OR_RETURN(Version newest, Version::Decode(bytes));
    ABSL_ASSIGN_OR_RETURN(Row row, work_.See(key, newest, scan_.snapshot.at));
    return Add(std::move(row));
  }

  const Scan& scan_;
  Workspace& work_;
  Rows rows_;
  KeyRange rest_ = scan_.range;
  int64_t stretch_keys_ = 0;
  std::deque<Row> locked_;  // In the scan's order.
};

}  // namespace

absl::Status Run(const Read& read, Workspace& work) {
  Rows rows(work);
  for (const std::string& key : read.keys) {
    ABSL_ASSIGN_OR_RETURN(auto lock, work.FindLock(key, !read.snapshot.committed.empty()));
    std::optional<Row> row = lock ? Meet(key, *std::move(lock), read.snapshot) : std::nullopt;
    if (!row) {
      ABSL_ASSIGN_OR_RETURN(Version newest, work.FindNewest(key));
      ABSL_ASSIGN_OR_RETURN(row, work.See(key, newest, read.snapshot.at));
    }
    ABSL_RETURN_IF_ERROR(rows.Add(*std::move(row)));
  }
  return work.CheckSafePoint(read.snapshot.at);
}

absl::Status Run(const Scan& scan, Workspace& work) { return Scanner(scan, work).Run(); }

absl::Status Run(const ScanLocks& scan, Workspace& work) {
  Rows rows(work);
  const auto visit = [&](std::string_view stored, std::string_view bytes) -> absl::Status {
    ABSL_ASSIGN_OR_RETURN(Lock lock, Lock::Decode(bytes, /*with_value=*/false));
    if (lock.start > scan.at) return absl::OkStatus();
    return rows.Add({.key = LockedKey(stored), .lock = std::move(lock)});
  };
  return WalkAll(work.source(), LockRange(scan.range), Direction::kForward, visit,
                 [&] { return rows.count() >= scan.limit; });
}

}  // namespace ebbkv::mvcc
