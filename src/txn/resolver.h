#pragma once

#include <atomic>
#include <cstdint>

#include "absl/container/btree_map.h"
#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "txn/courier.h"

namespace ebbkv::txn {

// The commits of some transactions, by their starts. An unset one is a rollback.
using Verdicts = absl::btree_map<Stamp, Stamp>;

// Finishes transactions for owners that have gone. Its methods wait. Thread-safe.
class Resolver {
 public:
  // `courier` must outlive it.
  explicit Resolver(Courier& courier) : courier_(courier) {}

  // Commits or rolls back the primary of an async transaction, whose lock is `lock`, by what its
  // other keys have. The reply is that of a CheckPrimary.
  absl::StatusOr<Reply> FinishAsync(const mvcc::Lock& lock);

  // These two take a range within one region. A rollback is checked at the primary.
  absl::Status Carry(const Verdicts& verdicts, const KeyRange& range);
  // As `release`, for all its locks in the range.
  absl::Status Release(mvcc::Release release, const KeyRange& range);

  // Ends every transaction that has a lock anywhere and started before `before`. `now` is a new
  // timestamp. No transaction that commits by the result has a lock left.
  absl::StatusOr<Stamp> Sweep(Stamp before, Stamp now);

  // Makes the methods above, running and future, end with Cancelled.
  void Stop() { stopped_ = true; }

 private:
  using Page = std::vector<mvcc::Row>;

  absl::Status ForEachPage(KeyRange range, Stamp at, absl::FunctionRef<absl::Status(Page&)> use);
  absl::Status CarryOut(const Verdicts& verdicts, Page& locks);
  // Unset for a rollback.
  absl::StatusOr<Stamp> ForceVerdict(const mvcc::Lock& lock);
  // Drops a pessimistic lock. For any other, it adds the transaction's verdict.
  absl::Status End(const mvcc::Row& row, Verdicts& verdicts);
  absl::Status SweepPage(Page& locks, Stamp before, Stamp& cleared);
  // A fault is an error.
  absl::StatusOr<Reply> Insist(mvcc::Command step);

  Courier& courier_;
  std::atomic<bool> stopped_ = false;
};

}  // namespace ebbkv::txn
