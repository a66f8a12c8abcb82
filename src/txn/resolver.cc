#include "txn/resolver.h"

#include <algorithm>
#include <utility>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "mvcc/keys.h"

namespace ebbkv::txn {
namespace {

constexpr int64_t kLocksInPage = 1024;

mvcc::CheckPrimary ForcedCheck(const mvcc::Lock& lock) {
  return {.start = lock.start,
          .primary = lock.primary,
          .now = mvcc::kEndOfTime,
          .roll_back_if_missing = true};
}

}  // namespace

absl::StatusOr<Reply> Resolver::Insist(mvcc::Command step) {
  if (stopped_) return absl::CancelledError("the node is stopping");
  const Stamp start = mvcc::StartOf(step);
  ABSL_ASSIGN_OR_RETURN(Reply reply, courier_.Call(std::move(step)));
  if (reply.faults.empty()) return reply;
  return absl::InvalidArgumentError(
      absl::StrCat("the locks of transaction ", start.bits(),
                   " disagree with its outcome or on its primary; roll it back with its client"));
}

absl::StatusOr<Reply> Resolver::FinishAsync(const mvcc::Lock& lock) {
  mvcc::CheckPrimary check = ForcedCheck(lock);
  Stamp commit = lock.min_commit;
  // One at a time, since only their regions know where they are.
  for (const std::string& key : lock.secondaries) {
    ABSL_ASSIGN_OR_RETURN(const Reply other, Insist(mvcc::CheckSecondaries{lock.start, {key}}));
    if (other.fate != mvcc::Fate::kOpen) {
      commit = other.commit;
      break;
    }
    // Its region has declined, so the owner commits in two phases, at the primary.
    check.ignore_async = !other.rows.front().lock->async;
    if (check.ignore_async) return Insist(check);
    commit = std::max(commit, other.rows.front().lock->min_commit);
  }
  Page primary = {{.key = lock.primary, .lock = lock}};
  ABSL_RETURN_IF_ERROR(CarryOut({{lock.start, commit}}, primary));
  return Insist(check);
}

absl::Status Resolver::ForEachPage(KeyRange range, Stamp at,
                                   absl::FunctionRef<absl::Status(Page&)> use) {
  while (true) {
    ABSL_ASSIGN_OR_RETURN(Reply page, Insist(mvcc::ScanLocks{at, range, kLocksInPage}));
    if (std::ssize(page.rows) < kLocksInPage) return use(page.rows);
    range.begin = Successor(page.rows.back().key);
    ABSL_RETURN_IF_ERROR(use(page.rows));
  }
}

absl::Status Resolver::CarryOut(const Verdicts& verdicts, Page& locks) {
  absl::btree_map<Stamp, std::vector<std::string>> keys_by_start;
  for (mvcc::Row& row : locks) {
    const Stamp start = row.lock->start;
    if (verdicts.contains(start)) keys_by_start[start].push_back(std::move(row.key));
  }
  for (auto& [start, keys] : keys_by_start) {
    const Stamp commit = verdicts.at(start);
    mvcc::Command step = mvcc::Rollback{start, keys, /*resolving=*/true};
    if (commit != Stamp()) step = mvcc::Commit{start, commit, std::move(keys), /*resolving=*/true};
    ABSL_RETURN_IF_ERROR(Insist(std::move(step)).status());
  }
  return absl::OkStatus();
}

absl::Status Resolver::Carry(const Verdicts& verdicts, const KeyRange& range) {
  if (verdicts.empty()) return absl::OkStatus();
  return ForEachPage(range, verdicts.rbegin()->first,
                     [&](Page& locks) { return CarryOut(verdicts, locks); });
}

absl::Status Resolver::Release(mvcc::Release release, const KeyRange& range) {
  return ForEachPage(range, release.start, [&](Page& locks) {
    release.keys.clear();
    for (mvcc::Row& row : locks) {
      if (row.lock->start == release.start) release.keys.push_back(std::move(row.key));
    }
    return Insist(release).status();
  });
}

absl::StatusOr<Stamp> Resolver::ForceVerdict(const mvcc::Lock& lock) {
  ABSL_ASSIGN_OR_RETURN(Reply reply, Insist(ForcedCheck(lock)));
  if (!reply.rows.empty()) {
    ABSL_ASSIGN_OR_RETURN(reply, FinishAsync(*reply.rows.front().lock));
  }
  if (reply.rows.empty()) return reply.commit;
  return kv::Leaderless(absl::StrCat("the primary of transaction ", lock.start.bits(),
                                     " is still locked; try again"));
}

absl::Status Resolver::SweepPage(Page& locks, Stamp before, Stamp& cleared) {
  Verdicts verdicts;
  for (const mvcc::Row& row : locks) {
    const mvcc::Lock& lock = *row.lock;
    if (lock.start >= before) {
      cleared = std::min(cleared, lock.start);
    } else if (lock.kind == mvcc::Lock::Kind::kPessimistic) {
      // Its owner may have gone on with another primary. If it has prewritten the key meanwhile,
      // it commits after this sweep's timestamp.
      ABSL_RETURN_IF_ERROR(Insist(mvcc::Release{lock.start, mvcc::kEndOfTime, {row.key}}).status());
    } else if (!verdicts.contains(lock.start)) {
      ABSL_ASSIGN_OR_RETURN(verdicts[lock.start], ForceVerdict(lock));
    }
  }
  return CarryOut(verdicts, locks);
}

absl::StatusOr<Stamp> Resolver::Sweep(Stamp before, Stamp now) {
  Stamp cleared = now;
  std::string begin;
  do {
    ABSL_ASSIGN_OR_RETURN(std::string end, courier_.links().end_of_region(begin));
    for (const char key_class : mvcc::kKeyClasses) {
      KeyRange range = KeyRange::WithPrefix({key_class});
      if (!end.empty()) range.end = range.begin + end;
      range.begin += begin;
      ABSL_RETURN_IF_ERROR(
          ForEachPage(range, now, [&](Page& locks) { return SweepPage(locks, before, cleared); }));
    }
    begin = std::move(end);
  } while (!begin.empty());
  return cleared;
}

}  // namespace ebbkv::txn
