// How transactions end, and how others find out.

#include <algorithm>
#include <utility>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "mvcc/outcome_end.h"
#include "mvcc/workspace.h"

namespace ebbkv::mvcc {
namespace {

// What one transaction has on one key: a lock, an outcome or nothing.
struct Trace {
  bool Is(Outcome::Kind kind) const { return outcome && outcome->kind == kind; }
  bool IsPrewritten() const { return lock && lock->kind != Lock::Kind::kPessimistic; }

  std::optional<Lock> lock;
  std::optional<Outcome> outcome;
};

absl::StatusOr<Trace> FindTrace(const std::string& key, Stamp start, Workspace& work) {
  ABSL_ASSIGN_OR_RETURN(auto lock, work.FindLock(key, /*with_value=*/true));
  if (lock && lock->start == start) return Trace{.lock = std::move(lock)};
  ABSL_ASSIGN_OR_RETURN(const auto outcome, work.FindOutcome(key, start));
  return Trace{.outcome = outcome};
}

// The outcome keeps a prewrite that comes late from locking the key again.
void RollBack(const std::string& key, Stamp start, const Trace& trace, Workspace& work) {
  if (trace.lock) work.DeleteLock(key);
  if (!trace.Is(Outcome::Kind::kRolledBack)) {
    work.PutOutcome(key, start, {Outcome::Kind::kRolledBack, start});
  }
}

absl::Status CommitKey(const Commit& commit, const std::string& key, Trace trace, Workspace& work) {
  if (trace.IsPrewritten()) {
    const Stamp least = std::max(trace.lock->min_commit, After(trace.lock->for_update));
    if (commit.commit < least && !commit.resolving) {
      return work.Fail({.kind = Fault::Kind::kCommitTooEarly, .key = key, .commit = least});
    }
    ABSL_ASSIGN_OR_RETURN(Version newest, work.FindNewest(key));
    work.DeleteLock(key);
    // Only a resolver can come here with a commit from before the lock. It has been overwritten.
    if (commit.commit > newest.touched) {
      work.Publish(key, *std::move(trace.lock), std::move(newest), commit.commit);
    }
    return absl::OkStatus();
  }
  if (commit.resolving && trace.lock) work.DeleteLock(key);
  if (!commit.resolving && trace.Is(Outcome::Kind::kCommitted) &&
      trace.outcome->stamp != commit.commit) {
    return work.Fail({.kind = Fault::Kind::kCommitted, .key = key, .commit = trace.outcome->stamp});
  }
  if (commit.resolving || trace.Is(Outcome::Kind::kCommitted) ||
      trace.Is(Outcome::Kind::kChecked)) {
    return absl::OkStatus();
  }
  if (!trace.outcome && !trace.lock &&
      OutcomeEnd(commit.commit) <= work.source().store.safe_point()) {
    return absl::OutOfRangeError(
        "the commit is far below the safe point, and it is no longer known whether it was made; "
        "read to find out");
  }
  return work.Fail({Fault::Kind::kLockMissing, key});
}

absl::Status CheckLock(const CheckPrimary& check, Trace trace, Workspace& work) {
  Lock& lock = *trace.lock;
  Answer& answer = work.answer();
  const bool pessimistic = lock.kind == Lock::Kind::kPessimistic;
  if (lock.primary != check.primary) {
    return work.Fail({Fault::Kind::kNotPrimary, check.primary, std::move(lock)});
  }
  const bool async = lock.async && !check.ignore_async;
  if (!async && lock.HasExpiredBy(check.now)) {
    const bool only_unlock = pessimistic && check.for_pessimistic;
    only_unlock ? work.DeleteLock(check.primary)
                : RollBack(check.primary, check.start, trace, work);
    answer.fate = only_unlock ? Fate::kPessimisticExpired : Fate::kExpired;
    return absl::OkStatus();
  }
  if (!lock.async && lock.min_commit != Stamp() && check.reader != Stamp()) {
    answer.fate = Fate::kPushed;
    // In case the lock is dropped, and the key prewritten anew.
    if (check.reader != kEndOfTime) work.gate().NoteRead(check.reader);
    if (lock.min_commit <= check.reader && check.reader != kEndOfTime) {
      lock.min_commit = After(check.reader);
      work.PutLock(check.primary, lock);
    }
  }
  lock.value = std::string();
  answer.rows.push_back({.key = check.primary, .lock = std::move(lock)});
  return absl::OkStatus();
}

}  // namespace

absl::Status Run(const Commit& commit, Workspace& work) {
  if (commit.commit <= commit.start) {
    return absl::InvalidArgumentError(absl::StrCat("commit timestamp ", commit.commit.bits(),
                                                   " is not after the start ", commit.start.bits(),
                                                   "; take a new timestamp to commit at"));
  }
  std::optional<std::string> primary;
  for (const std::string& key : commit.keys) {
    if (work.bytes() >= kFullPartBytes || !work.answer().faults.empty()) break;
    ABSL_ASSIGN_OR_RETURN(Trace trace, FindTrace(key, commit.start, work));
    if (!primary && trace.IsPrewritten()) {
      primary = trace.lock->primary;
      // If the primary is among the keys, no other may commit in a part before it.
      if (key != primary && std::ranges::contains(commit.keys, *primary)) {
        ABSL_ASSIGN_OR_RETURN(Trace first, FindTrace(*primary, commit.start, work));
        ABSL_RETURN_IF_ERROR(CommitKey(commit, *primary, std::move(first), work));
        if (work.bytes() >= kFullPartBytes && work.written_bytes() > 0) break;
      }
    }
    ABSL_RETURN_IF_ERROR(CommitKey(commit, key, std::move(trace), work));
    ++work.answer().keys_done;
  }
  return absl::OkStatus();
}

absl::Status Run(const Rollback& rollback, Workspace& work) {
  for (const std::string& key : rollback.keys) {
    if (work.bytes() >= kFullPartBytes) break;
    ABSL_ASSIGN_OR_RETURN(const Trace trace, FindTrace(key, rollback.start, work));
    if (trace.Is(Outcome::Kind::kCommitted) && !rollback.resolving) {
      return work.Fail(
          {.kind = Fault::Kind::kCommitted, .key = key, .commit = trace.outcome->stamp});
    }
    if (trace.lock || !rollback.resolving) RollBack(key, rollback.start, trace, work);
    ++work.answer().keys_done;
  }
  return absl::OkStatus();
}

absl::Status Run(const CheckPrimary& check, Workspace& work) {
  Answer& answer = work.answer();
  ABSL_ASSIGN_OR_RETURN(Trace trace, FindTrace(check.primary, check.start, work));
  // A late request may have locked the key in the name of a primary that its owner had given up.
  const bool is_stray = trace.lock && !trace.IsPrewritten() &&
                        trace.lock->primary != check.primary && !check.for_pessimistic;
  if (trace.lock && !is_stray) return CheckLock(check, std::move(trace), work);
  if (trace.Is(Outcome::Kind::kCommitted)) {
    answer = {.fate = Fate::kCommitted, .commit = trace.outcome->stamp};
  } else if (trace.Is(Outcome::Kind::kRolledBack)) {
    answer.fate = Fate::kRolledBack;
  } else if (!check.roll_back_if_missing) {
    return work.Fail({Fault::Kind::kNoTransaction, check.primary});
  } else if (check.for_pessimistic) {
    answer.fate = Fate::kPessimisticMissing;
  } else {
    RollBack(check.primary, check.start, trace, work);
    answer.fate = Fate::kNeverLocked;
  }
  return absl::OkStatus();
}

absl::Status Run(const CheckSecondaries& check, Workspace& work) {
  Answer& answer = work.answer();
  for (const std::string& key : check.keys) {
    ABSL_ASSIGN_OR_RETURN(Trace trace, FindTrace(key, check.start, work));
    if (trace.IsPrewritten()) {
      trace.lock->value = std::string();
      answer.rows.push_back({.key = key, .lock = std::move(trace.lock)});
    } else if (trace.Is(Outcome::Kind::kChecked)) {
      const Stamp least = trace.outcome->stamp;
      answer.rows.push_back(
          {.key = key,
           .lock = Lock{.start = check.start, .min_commit = least, .async = least != check.start}});
    } else if (trace.Is(Outcome::Kind::kCommitted)) {
      answer = {.fate = Fate::kCommitted, .commit = trace.outcome->stamp};
      break;
    } else {
      RollBack(key, check.start, trace, work);
      answer = {.fate = Fate::kRolledBack};
      break;
    }
  }
  return absl::OkStatus();
}

}  // namespace ebbkv::mvcc
