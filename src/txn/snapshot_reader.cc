#include "txn/snapshot_reader.h"

#include <algorithm>
#include <utility>

#include "absl/status/status_macros.h"

namespace ebbkv::txn {
namespace {

constexpr int64_t kManyKeys = 1024;
constexpr int64_t kAmplePageBytes = kMiB;

}  // namespace

absl::Status SnapshotReader::Step(KeyRange& range, Visitor visit) {
  Courier& courier = service_.courier();
  KeyRange piece = range;
  ABSL_ASSIGN_OR_RETURN(const std::string end,
                        courier.links().end_of_region(range.begin.substr(1)));
  if (!end.empty()) piece.end = std::min(piece.end, range.begin.front() + end);

  const absl::StatusOr<Reply> page = courier.Call(mvcc::Scan{snapshot_, piece, limit_});
  if (absl::IsInvalidArgument(page.status()) && std::exchange(limit_, kFewKeys) > kFewKeys) {
    return absl::OkStatus();
  }
  ABSL_RETURN_IF_ERROR(page.status());
  int64_t bytes = 0;
  for (const mvcc::Row& row : page->rows) {
    if (row.lock) return Settle(row, {row.key, piece.end});
    range.ResumeAfter(row.key, Direction::kForward);
    if (!visit(row)) return absl::OkStatus();
    bytes += std::ssize(row.value);
  }
  if (std::ssize(page->rows) < limit_) range.begin = piece.end;
  if (bytes < kAmplePageBytes) limit_ = std::min(4 * limit_, kManyKeys);
  return absl::OkStatus();
}

absl::Status SnapshotReader::Settle(const mvcc::Row& locked, const KeyRange& in_region) {
  ABSL_ASSIGN_OR_RETURN(const Passage passage,
                        service_.Pass(*locked.lock, snapshot_.at, in_region));
  if (passage == Passage::kPushed) snapshot_.passed.push_back(locked.lock->start);
  return passage == Passage::kBlocked ? kv::Locked() : absl::OkStatus();
}

}  // namespace ebbkv::txn
