// Pessimistic locks, and keeping a lock alive.

#include <algorithm>
#include <utility>

#include "absl/status/status_macros.h"
#include "mvcc/workspace.h"

namespace ebbkv::mvcc {
namespace {

// The request that `lock` is from may be older than the one that has left `held`.
void KeepNewer(const Lock& held, Stamp asked_for_update, Lock& lock) {
  if (held.for_update > asked_for_update) lock.primary = held.primary;
  lock.for_update = std::max(lock.for_update, held.for_update);
  lock.ttl = std::max(lock.ttl, held.ttl);
  lock.min_commit = std::max(lock.min_commit, held.min_commit);
}

absl::Status AcquireOne(const Acquire& acquire, const Acquire::Want& want, Workspace& work) {
  const std::string& key = want.key;
  Lock lock = acquire.lock;
  lock.kind = Lock::Kind::kPessimistic;
  ABSL_ASSIGN_OR_RETURN(std::optional<Lock> held, work.FindLock(key));
  if (held && held->start != lock.start) {
    return work.Fail({Fault::Kind::kLocked, key, *std::move(held)});
  }
  if (held && held->kind != Lock::Kind::kPessimistic) {
    return work.Fail({Fault::Kind::kLockMissing, key});
  }
  if (!held) {
    ABSL_ASSIGN_OR_RETURN(const auto outcome, work.FindOutcome(key, lock.start));
    if (outcome && outcome->kind == Outcome::Kind::kCommitted) {
      return work.Fail({.kind = Fault::Kind::kCommitted, .key = key, .commit = outcome->stamp});
    }
    if (outcome) return work.Fail({Fault::Kind::kRolledBack, key});
  }

  ABSL_ASSIGN_OR_RETURN(Version newest, work.FindNewest(key));
  const bool conflicts = newest.touched > lock.for_update;
  lock.for_update = std::max(lock.for_update, newest.touched);
  Row row{.key = key, .found = newest.IsSeenBy(lock.for_update)};
  // Whether the key exists would be judged by a commit that the client has not seen.
  if (conflicts && (!acquire.despite_conflict || (want.absent && row.found) ||
                    (acquire.only_existing && !row.found))) {
    return work.Fail({Fault::Kind::kConflict, key, {}, newest.touched_by, newest.touched});
  }
  if (want.absent && row.found) return work.Fail({Fault::Kind::kExists, key});
  if (conflicts) row.commit = newest.touched;
  if (row.found && (acquire.with_values || conflicts)) row.value = std::move(newest.value);

  if (held) KeepNewer(*held, acquire.lock.for_update, lock);
  if (row.found || !acquire.only_existing) work.PutLock(key, lock);
  work.answer().rows.push_back(std::move(row));
  return absl::OkStatus();
}

}  // namespace

absl::Status Run(const Acquire& acquire, Workspace& work) {
  work.gate().NoteRead(acquire.lock.for_update);
  for (const Acquire::Want& want : acquire.wants) {
    ABSL_RETURN_IF_ERROR(AcquireOne(acquire, want, work));
    if (!work.answer().faults.empty()) break;
  }
  return work.CheckSafePoint(acquire.lock.start);
}

absl::Status Run(const Release& release, Workspace& work) {
  for (const std::string& key : release.keys) {
    if (work.bytes() >= kFullPartBytes) break;
    ABSL_ASSIGN_OR_RETURN(const auto lock, work.FindLock(key));
    if (lock && lock->kind == Lock::Kind::kPessimistic && lock->start == release.start &&
        lock->for_update <= release.for_update) {
      work.DeleteLock(key);
    }
    ++work.answer().keys_done;
  }
  return absl::OkStatus();
}

absl::Status Run(const Heartbeat& heartbeat, Workspace& work) {
  const std::string& key = heartbeat.primary;
  ABSL_ASSIGN_OR_RETURN(auto lock, work.FindLock(key, /*with_value=*/true));
  if (!lock || lock->start != heartbeat.start) return work.Fail({Fault::Kind::kNoTransaction, key});
  if (heartbeat.ttl > lock->ttl) {
    lock->ttl = heartbeat.ttl;
    work.PutLock(key, *lock);
  }
  lock->value = std::string();
  work.answer().rows.push_back({.key = key, .lock = std::move(lock)});
  return absl::OkStatus();
}

}  // namespace ebbkv::mvcc
