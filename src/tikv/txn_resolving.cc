// What clients send about the locks of other transactions.

#include <utility>

#include "absl/status/status_macros.h"
#include "tikv/txn_operation.h"

namespace ebbkv::tikv {
namespace {

using kvrpcpb::CheckTxnStatusResponse;
using mvcc::Fate;

CheckTxnStatusResponse::Action ActionOf(Fate fate) {
  switch (fate) {
    case Fate::kOpen:
    case Fate::kCommitted:
    case Fate::kRolledBack:
      return CheckTxnStatusResponse::NoAction;
    case Fate::kPushed:
      return CheckTxnStatusResponse::MinCommitTSPushed;
    case Fate::kExpired:
      return CheckTxnStatusResponse::TTLExpireRollback;
    case Fate::kNeverLocked:
      return CheckTxnStatusResponse::LockNotExistRollback;
    case Fate::kPessimisticExpired:
      return CheckTxnStatusResponse::TTLExpirePessimisticRollback;
    case Fate::kPessimisticMissing:
      return CheckTxnStatusResponse::LockNotExistDoNothing;
  }
  std::unreachable();
}

// `work` is given the resolver, on a thread where it may wait.
Operation WithResolver(auto work) {
  return {.writes = true,
          .errand = [work = std::move(work)](txn::Service& service, kv::Finished done) mutable {
            service.Defer([&service, work = std::move(work), done = std::move(done)]() mutable {
              done(work(service.resolver()));
            });
          }};
}

}  // namespace

Planned Plan(Scope& scope, kvrpcpb::CheckTxnStatusRequest& request,
             CheckTxnStatusResponse& response) {
  ABSL_ASSIGN_OR_RETURN(kv::Key key, scope.Key(request.primary_key()));
  mvcc::CheckPrimary check{.start = Stamp(request.lock_ts()),
                           .primary = std::move(key.stored),
                           .now = Stamp(request.current_ts()),
                           .reader = Stamp(request.caller_start_ts()),
                           .roll_back_if_missing = request.rollback_if_not_exist(),
                           .ignore_async = request.force_sync_commit(),
                           .for_pessimistic = request.resolving_pessimistic_lock()};
  return SendStep(std::move(check), {}, response, [&response](const txn::Reply& reply) {
    response.set_action(ActionOf(reply.fate));
    response.set_commit_version(reply.commit.bits());
    for (const mvcc::Row& row : reply.rows) {
      response.set_lock_ttl(row.lock->ttl.count());
      Describe(row.key, *row.lock, *response.mutable_lock_info());
    }
  });
}

Planned Plan(Scope& scope, kvrpcpb::CleanupRequest& request, kvrpcpb::CleanupResponse& response) {
  ABSL_ASSIGN_OR_RETURN(kv::Key key, scope.Key(request.key()));
  mvcc::CheckPrimary check{
      .start = Stamp(request.start_version()),
      .primary = std::move(key.stored),
      .now = request.current_ts() == 0 ? mvcc::kEndOfTime : Stamp(request.current_ts()),
      .roll_back_if_missing = true};
  return SendStep(std::move(check), {}, response, [&response](const txn::Reply& reply) {
    response.set_commit_version(reply.commit.bits());
    for (const mvcc::Row& row : reply.rows) {
      Describe(row.key, *row.lock, *response.mutable_error()->mutable_locked());
    }
  });
}

Planned Plan(Scope& scope, kvrpcpb::CheckSecondaryLocksRequest& request,
             kvrpcpb::CheckSecondaryLocksResponse& response) {
  mvcc::CheckSecondaries check{Stamp(request.start_version())};
  ABSL_ASSIGN_OR_RETURN(check.keys, TxnKeys(scope, request.keys()));
  return SendStep(std::move(check), {}, response, [&response](const txn::Reply& reply) {
    response.set_commit_ts(reply.commit.bits());
    for (const mvcc::Row& row : reply.rows) Describe(row.key, *row.lock, *response.add_locks());
  });
}

Planned Plan(Scope& scope, kvrpcpb::ResolveLockRequest& request,
             kvrpcpb::ResolveLockResponse& response) {
  const Stamp start(request.start_version());
  const Stamp commit(request.commit_version());
  if (start != Stamp() && !request.keys().empty()) {
    ABSL_ASSIGN_OR_RETURN(auto keys, TxnKeys(scope, request.keys()));
    if (commit == Stamp()) {
      return SendStep(mvcc::Rollback{start, std::move(keys), /*resolving=*/true}, response);
    }
    return SendStep(mvcc::Commit{start, commit, std::move(keys), /*resolving=*/true}, response);
  }
  txn::Verdicts verdicts;
  for (const auto& info : request.txn_infos()) verdicts[Stamp(info.txn())] = Stamp(info.status());
  if (start != Stamp()) verdicts[start] = commit;
  return WithResolver([verdicts = std::move(verdicts), region = scope.InAnyKeyspace("", "")](
                          txn::Resolver& resolver) { return resolver.Carry(verdicts, region); });
}

Planned Plan(Scope& scope, kvrpcpb::PessimisticRollbackRequest& request,
             kvrpcpb::PessimisticRollbackResponse& response) {
  mvcc::Release release{Stamp(request.start_version()), Stamp(request.for_update_ts())};
  ABSL_ASSIGN_OR_RETURN(release.keys, TxnKeys(scope, request.keys()));
  if (!release.keys.empty()) return SendStep(std::move(release), response);
  return WithResolver([release, region = scope.InAnyKeyspace("", "")](txn::Resolver& resolver) {
    return resolver.Release(release, region);
  });
}

}  // namespace ebbkv::tikv
