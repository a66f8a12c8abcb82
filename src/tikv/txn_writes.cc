// What a transaction's owner sends to lock, commit and roll back; and TxnKV's range delete.

#include <algorithm>
#include <utility>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "base/units.h"
#include "tikv/txn_operation.h"

namespace ebbkv::tikv {
namespace {

using kvrpcpb::PessimisticLockRequest;
using kvrpcpb::PessimisticLockResponse;

// Clients cut a transaction into requests of about 16 KiB, and one more value.
constexpr int64_t kMaxPrewriteBytes = 2 * kMaxValueBytes;
constexpr int kMaxMutations = 64 * 1024;
// As in TiKV. The client then finds out whether the lock's owner lives, and asks again.
constexpr Millis kLongestLockWait{1000};
// A client that is told of a lock sleeps for long, and keeps its own locks meanwhile.
constexpr Millis kPrewriteWait{250};

absl::StatusOr<std::string> WritableKey(Scope& scope, std::string_view key) {
  ABSL_ASSIGN_OR_RETURN(kv::Key ours, scope.Key(key));
  ABSL_RETURN_IF_ERROR(CheckKeySize(ours));
  return std::move(ours.stored);
}

// It may be in another region.
absl::StatusOr<std::string> NamedKey(Scope& scope, std::string_view key) {
  ABSL_ASSIGN_OR_RETURN(kv::Key ours, scope.KeyAnywhere(key));
  ABSL_RETURN_IF_ERROR(CheckKeySize(ours));
  return std::move(ours.stored);
}

absl::StatusOr<mvcc::Lock> LockFor(Scope& scope, const auto& request) {
  ABSL_RETURN_IF_ERROR(CheckCount(request.mutations_size(), kMaxMutations, "mutations"));
  if (request.start_version() == 0) {
    return absl::InvalidArgumentError("the transaction has no start; take a timestamp for it");
  }
  // Each lock names the primary, and that one's may name all the keys.
  int64_t bytes = request.mutations_size() * std::ssize(request.primary_lock());
  if constexpr (requires { request.secondaries(); }) {
    for (const std::string& key : request.secondaries()) {
      bytes += request.use_async_commit() ? std::ssize(key) : 0;
    }
  }
  if (bytes > kMaxPrewriteBytes) {
    return absl::InvalidArgumentError(
        absl::StrCat("the locks would name over ", FormatBytes(kMaxPrewriteBytes),
                     " of keys; use shorter or fewer keys, or turn async commit off"));
  }
  ABSL_ASSIGN_OR_RETURN(std::string primary, NamedKey(scope, request.primary_lock()));
  return mvcc::Lock{.start = Stamp(request.start_version()),
                    .primary = std::move(primary),
                    .ttl = LockTtl(request.lock_ttl()),
                    .for_update = Stamp(request.for_update_ts()),
                    .min_commit = Stamp(request.min_commit_ts())};
}

absl::Status Unserved(int op) {
  return absl::InvalidArgumentError(absl::StrCat(
      "operation ", op, " is not served in this request; use exclusive locks, not shared ones"));
}

absl::StatusOr<mvcc::Mutation::Op> MutationOp(kvrpcpb::Op op) {
  using Op = mvcc::Mutation::Op;
  switch (op) {
    case kvrpcpb::Put:
      return Op::kPut;
    case kvrpcpb::Del:
      return Op::kDelete;
    case kvrpcpb::Lock:
      return Op::kKeep;
    case kvrpcpb::Insert:
      return Op::kInsert;
    case kvrpcpb::CheckNotExists:
      return Op::kCheckAbsent;
    default:
      return Unserved(op);
  }
}

absl::StatusOr<std::vector<mvcc::Mutation>> MutationsOf(Scope& scope,
                                                        kvrpcpb::PrewriteRequest& request) {
  std::vector<mvcc::Mutation> mutations;
  int64_t bytes = 0;
  for (kvrpcpb::Mutation& sent : *request.mutable_mutations()) {
    bytes += std::ssize(sent.key()) + std::ssize(sent.value());
    if (std::ssize(sent.value()) > kMaxValueBytes || bytes > kMaxPrewriteBytes) {
      return EntryTooLarge(bytes, scope.route());
    }
    const auto index = static_cast<int>(mutations.size());
    mvcc::Mutation& mutation = mutations.emplace_back();
    ABSL_ASSIGN_OR_RETURN(mutation.key, WritableKey(scope, sent.key()));
    ABSL_ASSIGN_OR_RETURN(mutation.op, MutationOp(sent.op()));
    mutation.value = std::move(*sent.mutable_value());
    mutation.was_locked =
        index < request.pessimistic_actions_size() &&
        request.pessimistic_actions(index) == kvrpcpb::PrewriteRequest::DO_PESSIMISTIC_CHECK;
    if (request.assertion_level() != 0 && sent.assertion() != kvrpcpb::None) {
      const bool exists = sent.assertion() == kvrpcpb::Exist;
      mutation.belief = exists ? mvcc::Belief::kExists : mvcc::Belief::kAbsent;
    }
  }
  for (const auto& constraint : request.for_update_ts_constraints()) {
    if (constraint.index() >= mutations.size()) {
      return absl::InvalidArgumentError("a constraint names no mutation; check its index");
    }
    mutations[constraint.index()].locked_for_update = Stamp(constraint.expected_for_update_ts());
  }
  return mutations;
}

void AddLockResults(txn::Reply& reply, int keys, PessimisticLockResponse& response) {
  using Result = PessimisticLockResponse::KeyResult;
  for (int i = 0; i < keys && !reply.faults.empty(); ++i) {
    response.add_results()->set_type(Result::LockResultFailed);
  }
  for (mvcc::Row& row : reply.rows) {
    Result& result = *response.add_results();
    if (row.commit != Stamp()) result.set_type(Result::LockResultLockedWithConflict);
    result.set_value(std::move(row.value));
    result.set_existence(row.found);
    result.set_locked_with_conflict_ts(row.commit.bits());
  }
}

}  // namespace

Planned Plan(Scope& scope, kvrpcpb::PrewriteRequest& request, kvrpcpb::PrewriteResponse& response) {
  mvcc::Prewrite prewrite{.one_phase = request.try_one_pc()};
  if (request.max_commit_ts() != 0) prewrite.max_commit = Stamp(request.max_commit_ts());
  mvcc::Lock& lock = prewrite.lock;
  ABSL_ASSIGN_OR_RETURN(lock, LockFor(scope, request));
  ABSL_ASSIGN_OR_RETURN(prewrite.mutations, MutationsOf(scope, request));
  lock.txn_size = request.txn_size();
  lock.value_ttl = Millis(scope.ExpiryAfter(Millis(0)).millis);
  lock.async = request.use_async_commit();
  if (lock.async) {
    ABSL_RETURN_IF_ERROR(CheckCount(request.secondaries_size(), kMaxMutations, "async keys"));
    for (const std::string& key : request.secondaries()) {
      ABSL_ASSIGN_OR_RETURN(lock.secondaries.emplace_back(), NamedKey(scope, key));
    }
  }
  const auto fill = [&response, one_phase = prewrite.one_phase,
                     async = lock.async](const txn::Reply& reply) {
    if (one_phase) {
      response.set_one_pc_commit_ts(reply.commit.bits());
    } else if (async) {
      response.set_min_commit_ts(reply.min_commit.bits());
    }
  };
  return SendStep(std::move(prewrite), {kPrewriteWait, scope.WriteGuards()}, response, fill);
}

Planned Plan(Scope& scope, PessimisticLockRequest& request, PessimisticLockResponse& response) {
  const bool forced = request.wake_up_mode() == PessimisticLockRequest::WakeUpModeForceLock;
  mvcc::Acquire acquire{.with_values = request.return_values(),
                        .only_existing = request.lock_only_if_exists(),
                        .despite_conflict = forced};
  ABSL_ASSIGN_OR_RETURN(acquire.lock, LockFor(scope, request));
  acquire.lock.for_update = std::max(acquire.lock.for_update, acquire.lock.start);
  acquire.lock.txn_size = request.mutations_size();
  for (const kvrpcpb::Mutation& sent : request.mutations()) {
    if (sent.op() != kvrpcpb::PessimisticLock) return Unserved(sent.op());
    ABSL_ASSIGN_OR_RETURN(std::string key, WritableKey(scope, sent.key()));
    acquire.wants.push_back({std::move(key), sent.assertion() == kvrpcpb::NotExist});
  }
  const Millis asked(request.wait_timeout());
  const Millis wait =
      asked == Millis(0) ? kLongestLockWait : std::clamp(asked, {}, kLongestLockWait);
  const auto fill = [&response, forced, keys = request.mutations_size(),
                     with_values = request.return_values(),
                     with_existence = request.check_existence()](txn::Reply& reply) {
    if (forced) {
      AddLockResults(reply, keys, response);
      return;
    }
    if (reply.lock_was_released) {
      response.mutable_errors(0)->mutable_locked()->set_duration_to_last_update_ms(1);
    }
    for (mvcc::Row& row : reply.rows) {
      if (with_values) response.add_values(std::move(row.value));
      if (with_values || with_existence) response.add_not_founds(!row.found);
    }
  };
  return SendStep(std::move(acquire), {wait, scope.WriteGuards()}, response, fill);
}

Planned Plan(Scope& scope, kvrpcpb::CommitRequest& request, kvrpcpb::CommitResponse& response) {
  mvcc::Commit commit{Stamp(request.start_version()), Stamp(request.commit_version())};
  ABSL_ASSIGN_OR_RETURN(commit.keys, TxnKeys(scope, request.keys()));
  return SendStep(std::move(commit), {}, response,
                  [&response, version = request.commit_version()](const txn::Reply& reply) {
                    if (reply.faults.empty()) response.set_commit_version(version);
                  });
}

Planned Plan(Scope& scope, kvrpcpb::BatchRollbackRequest& request,
             kvrpcpb::BatchRollbackResponse& response) {
  ABSL_ASSIGN_OR_RETURN(auto keys, TxnKeys(scope, request.keys()));
  // No key that is too large has been locked, and the others have to be let go.
  std::erase_if(keys, [](const std::string& key) {
    return std::ssize(kv::Keyspace::ClientKey(key)) > kMaxKeyBytes;
  });
  return SendStep(mvcc::Rollback{Stamp(request.start_version()), std::move(keys)}, response);
}

Planned Plan(Scope& scope, kvrpcpb::TxnHeartBeatRequest& request,
             kvrpcpb::TxnHeartBeatResponse& response) {
  ABSL_ASSIGN_OR_RETURN(kv::Key key, scope.Key(request.primary_lock()));
  mvcc::Heartbeat heartbeat{Stamp(request.start_version()), std::move(key.stored),
                            LockTtl(request.advise_lock_ttl())};
  return SendStep(std::move(heartbeat), {}, response, [&response](const txn::Reply& reply) {
    if (!reply.rows.empty()) response.set_lock_ttl(reply.rows.front().lock->ttl.count());
  });
}

Planned Plan(Scope& scope, kvrpcpb::DeleteRangeRequest& request, kvrpcpb::DeleteRangeResponse&) {
  if (request.notify_only()) return Operation();
  return PlanDeleteRange(scope, request.start_key(), request.end_key());
}

Planned Plan(Scope&, kvrpcpb::FlushRequest&, kvrpcpb::FlushResponse&) {
  return absl::InvalidArgumentError(
      "pipelined transactions are not served; begin the transaction without that option");
}

}  // namespace ebbkv::tikv
