#include "tikv/txn_errors.h"

#include <span>
#include <utility>

#include "absl/strings/str_cat.h"

namespace ebbkv::tikv {
namespace {

using kvrpcpb::KeyError;
using mvcc::Fault;

kvrpcpb::Op OpOf(mvcc::Lock::Kind kind) {
  switch (kind) {
    case mvcc::Lock::Kind::kPut:
      return kvrpcpb::Put;
    case mvcc::Lock::Kind::kDelete:
      return kvrpcpb::Del;
    case mvcc::Lock::Kind::kKeep:
      return kvrpcpb::Lock;
    case mvcc::Lock::Kind::kPessimistic:
      return kvrpcpb::PessimisticLock;
  }
  std::unreachable();
}

void DescribeConflict(const Fault& fault, const Attempt& attempt, KeyError::WriteConflict& out) {
  using Conflict = KeyError::WriteConflict;
  const bool is_own = fault.kind == Fault::Kind::kRolledBack;
  out.set_start_ts(attempt.start.bits());
  out.set_conflict_ts((is_own ? attempt.start : fault.start).bits());
  out.set_conflict_commit_ts((is_own ? attempt.start : fault.commit).bits());
  out.set_key(AsSent(fault.key));
  out.set_primary(attempt.primary);
  out.set_reason(attempt.pessimistic ? Conflict::PessimisticRetry : Conflict::Optimistic);
  if (is_own) out.set_reason(Conflict::SelfRolledBack);
}

void DescribeDeadlock(const Fault& fault, std::span<const txn::Wait> cycle,
                      KeyError::Deadlock& out) {
  out.set_lock_ts(cycle.front().holder.bits());
  out.set_lock_key(AsSent(fault.key));
  out.set_deadlock_key(AsSent(cycle.back().key));
  for (size_t i = 1; i <= cycle.size(); ++i) {
    const txn::Wait& wait = cycle[i % cycle.size()];
    KeyError::Deadlock::Wait& link = *out.add_wait_chain();
    link.set_txn(wait.waiter.bits());
    link.set_wait_for_txn(wait.holder.bits());
    link.set_key(AsSent(wait.key));
  }
}

}  // namespace

void Describe(std::string_view key, const mvcc::Lock& lock, kvrpcpb::LockInfo& info) {
  info.set_key(AsSent(key));
  info.set_primary_lock(AsSent(lock.primary.empty() ? key : lock.primary));
  info.set_lock_version(lock.start.bits());
  info.set_lock_ttl(lock.ttl.count());
  info.set_txn_size(lock.txn_size);
  info.set_lock_type(OpOf(lock.kind));
  info.set_lock_for_update_ts(lock.for_update.bits());
  info.set_use_async_commit(lock.async);
  info.set_min_commit_ts(lock.min_commit.bits());
  for (const std::string& secondary : lock.secondaries) info.add_secondaries(AsSent(secondary));
}

Attempt Attempt::Of(const mvcc::Command& step) {
  Attempt attempt{.start = mvcc::StartOf(step),
                  .pessimistic = std::holds_alternative<mvcc::Acquire>(step)};
  const auto note = [&](const auto& any) {
    if constexpr (requires { any.lock; }) attempt.primary = AsSent(any.lock.primary);
    if constexpr (requires { any.commit; }) attempt.commit = any.commit;
  };
  std::visit(note, step);
  return attempt;
}

// The texts start with TiKV's names for them, which programs may look for.
void Describe(const Fault& fault, const txn::Reply& reply, const Attempt& attempt,
              KeyError& error) {
  const std::string_view key = AsSent(fault.key);
  const uint64_t start = attempt.start.bits();
  switch (fault.kind) {
    case Fault::Kind::kLocked:
      Describe(fault.key, fault.lock, *error.mutable_locked());
      break;
    case Fault::Kind::kConflict:
    case Fault::Kind::kRolledBack:
      DescribeConflict(fault, attempt, *error.mutable_conflict());
      break;
    case Fault::Kind::kExists:
      error.mutable_already_exist()->set_key(key);
      break;
    case Fault::Kind::kBelievedAbsent:
    case Fault::Kind::kBelievedToExist: {
      KeyError::AssertionFailed& out = *error.mutable_assertion_failed();
      out.set_start_ts(start);
      out.set_key(key);
      out.set_assertion(fault.kind == Fault::Kind::kBelievedAbsent ? kvrpcpb::NotExist
                                                                   : kvrpcpb::Exist);
      out.set_existing_start_ts(fault.start.bits());
      out.set_existing_commit_ts(fault.commit.bits());
      break;
    }
    case Fault::Kind::kLockMissing:
      error.set_retryable(absl::StrCat("TxnLockNotFound: transaction ", start,
                                       " has lost a lock, and cannot commit; run it again"));
      break;
    case Fault::Kind::kCommitted:
      error.set_abort(absl::StrCat("Committed: transaction ", start, " has committed already, at ",
                                   fault.commit.bits(), "; start a new one"));
      break;
    case Fault::Kind::kCommitTooEarly: {
      KeyError::CommitTsExpired& out = *error.mutable_commit_ts_expired();
      out.set_start_ts(start);
      out.set_attempted_commit_ts(attempt.commit.bits());
      out.set_key(key);
      out.set_min_commit_ts(fault.commit.bits());
      break;
    }
    case Fault::Kind::kNoTransaction:
      error.mutable_txn_not_found()->set_start_ts(start);
      error.mutable_txn_not_found()->set_primary_key(key);
      break;
    case Fault::Kind::kNotPrimary:
      Describe(fault.key, fault.lock, *error.mutable_primary_mismatch()->mutable_lock_info());
      break;
    case Fault::Kind::kDeadlock:
      DescribeDeadlock(fault, reply.deadlock, *error.mutable_deadlock());
      break;
  }
}

}  // namespace ebbkv::tikv
