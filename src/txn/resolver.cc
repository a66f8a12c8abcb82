#include "txn/resolver.h"

#include <algorithm>
#include <span>
#include <utility>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "mvcc/keys.h"

namespace ebbkv::txn {
namespace {

constexpr int64_t kLocksInPage = 1024;
// Each may hold the largest value.
constexpr size_t kSecondariesInCheck = 64;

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
  std::vector<std::string> keys = lock.secondaries;
  std::ranges::sort(keys);
  for (std::span rest(keys); !rest.empty();) {
    ABSL_ASSIGN_OR_RETURN(const std::string end, courier_.links().end_of_region(rest[0].substr(1)));
    mvcc::CheckSecondaries some{lock.start};
    for (; !rest.empty() && some.keys.size() < kSecondariesInCheck &&
           (end.empty() || rest[0].substr(1) < end);
         rest = rest.subspan(1)) {
      some.keys.push_back(std::move(rest[0]));
    }
    ABSL_ASSIGN_OR_RETURN(const Reply others, Insist(std::move(some)));
    if (others.fate != mvcc::Fate::kOpen) {
      commit = others.commit;
      break;
    }
    for (const mvcc::Row& other : others.rows) {
      commit = std::max(commit, other.lock->min_commit);
      check.ignore_async |= !other.lock->async;
    }
    // A region has declined, so the owner commits in two phases, at the primary.
    if (check.ignore_async) return Insist(check);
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
  return ForEachPage(range, verdicts.rbegin()->first, [&](Page& locks) -> absl::Status {
    // Rust's client takes a missing pessimistic lock for the end of its whole transaction.
    Verdicts checked;
    for (const mvcc::Row& row : locks) {
      const mvcc::Lock& lock = *row.lock;
      const auto told = verdicts.find(lock.start);
      if (told == verdicts.end()) continue;
      if (told->second != Stamp()) {
        checked.insert(*told);
      } else {
        ABSL_RETURN_IF_ERROR(End(row, checked));
      }
    }
    return CarryOut(checked, locks);
  });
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
  // The only fault is that its prewrites disagree on the primary, so that it has none to commit by.
  ABSL_ASSIGN_OR_RETURN(Reply reply, courier_.Call(ForcedCheck(lock)));
  if (!reply.rows.empty()) {
    ABSL_ASSIGN_OR_RETURN(reply, FinishAsync(*reply.rows.front().lock));
  }
  if (reply.rows.empty()) return reply.commit;
  return kv::Leaderless(absl::StrCat("the primary of transaction ", lock.start.bits(),
                                     " is still locked; try again"));
}

absl::Status Resolver::End(const mvcc::Row& row, Verdicts& verdicts) {
  const mvcc::Lock& lock = *row.lock;
  if (lock.kind == mvcc::Lock::Kind::kPessimistic) {
    // Its owner may have gone on with another primary. If it has prewritten the key meanwhile,
    // it commits after the timestamp at which the lock was found.
    return Insist(mvcc::Release{lock.start, mvcc::kEndOfTime, {row.key}}).status();
  }
  if (!verdicts.contains(lock.start)) {
    ABSL_ASSIGN_OR_RETURN(verdicts[lock.start], ForceVerdict(lock));
  }
  return absl::OkStatus();
}

absl::Status Resolver::SweepPage(Page& locks, Stamp before, Stamp& cleared) {
  Verdicts verdicts;
  for (const mvcc::Row& row : locks) {
    if (row.lock->start >= before) {
      cleared = std::min(cleared, row.lock->start);
    } else {
      ABSL_RETURN_IF_ERROR(End(row, verdicts));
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
      const KeyRange range = kv::InClass(key_class, {begin, end});
      ABSL_RETURN_IF_ERROR(
          ForEachPage(range, now, [&](Page& locks) { return SweepPage(locks, before, cleared); }));
    }
    begin = std::move(end);
  } while (!begin.empty());
  return cleared;
}

}  // namespace ebbkv::txn
