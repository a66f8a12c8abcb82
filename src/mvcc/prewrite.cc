#include <algorithm>
#include <utility>
#include <vector>

#include "absl/status/status_macros.h"
#include "mvcc/workspace.h"

namespace ebbkv::mvcc {
namespace {

// With the old values that it has to keep, a larger commit might not fit in one log entry.
constexpr int64_t kMaxOnePhaseBytes = 24 * kMiB;
// A client resolves these, and asks again.
constexpr size_t kMaxLockFaults = 256;

Lock::Kind KindOf(Mutation::Op op) {
  if (op == Mutation::Op::kPut || op == Mutation::Op::kInsert) return Lock::Kind::kPut;
  return op == Mutation::Op::kDelete ? Lock::Kind::kDelete : Lock::Kind::kKeep;
}

class Prewriter {
 public:
  Prewriter(const Prewrite& prewrite, Workspace& work) : prewrite_(prewrite), work_(work) {}

  absl::Status Run() {
    Answer& answer = work_.answer();
    const bool early = prewrite_.one_phase || prewrite_.lock.async;
    if (early && !work_.gate().Vouch(prewrite_.voucher)) {
      answer.unvouched_gate = work_.gate().id();
      return absl::OkStatus();
    }
    for (const Mutation& mutation : prewrite_.mutations) {
      ABSL_RETURN_IF_ERROR(Check(mutation));
      if (answer.fate == Fate::kCommitted) return absl::OkStatus();
      if (IsHopeless()) break;
    }
    // A repeat that has nothing left to write may be part of a commit already.
    if (!pending_.empty() || !answer.faults.empty()) {
      ABSL_RETURN_IF_ERROR(work_.CheckSafePoint(start()));
    }
    if (!answer.faults.empty()) return absl::OkStatus();

    const std::optional<Stamp> commit = early ? Reserve() : std::nullopt;
    if (commit && prewrite_.one_phase) {
      if (pending_.size() == prewrite_.mutations.size()) ABSL_RETURN_IF_ERROR(Publish(*commit));
      if (answer.fate == Fate::kOpen) WriteLocks(std::nullopt);
    } else {
      WriteLocks(commit);
    }
    return absl::OkStatus();
  }

 private:
  // A mutation that has passed its checks, and was not written before.
  struct Pending {
    const Mutation* mutation;
    std::optional<Lock> pessimistic;
  };

  Stamp start() const { return prewrite_.lock.start; }

  bool IsHopeless() {
    std::vector<Fault>& faults = work_.answer().faults;
    if (faults.empty()) return false;
    if (faults.back().kind == Fault::Kind::kLocked) return faults.size() == kMaxLockFaults;
    faults.erase(faults.begin(), faults.end() - 1);
    return true;
  }

  absl::Status Check(const Mutation& mutation) {
    const std::string& key = mutation.key;
    ABSL_ASSIGN_OR_RETURN(std::optional<Lock> lock, work_.FindLock(key));
    const bool is_own = lock && lock->start == start();
    if (is_own && lock->kind != Lock::Kind::kPessimistic) {
      has_ordinary_lock_ |= !lock->async;
      promised_ = std::max(promised_, lock->min_commit);
      return absl::OkStatus();
    }
    if (!is_own) {
      ABSL_ASSIGN_OR_RETURN(const auto outcome, work_.FindOutcome(key, start()));
      if (outcome) return Repeat(key, *outcome);
      // Whoever has dropped its lock may have taken the transaction for dead.
      if (mutation.was_locked) return work_.Fail({Fault::Kind::kLockMissing, key});
    }
    if (mutation.locked_for_update != Stamp() &&
        (!is_own || lock->for_update != mutation.locked_for_update)) {
      return work_.Fail({Fault::Kind::kLockMissing, key});
    }

    // Whatever the client asks for, a key that it has not kept locked is checked from its start.
    ABSL_ASSIGN_OR_RETURN(const Version newest, work_.FindNewest(key));
    if (!is_own && newest.touched > start()) {
      return work_.Fail({Fault::Kind::kConflict, key, {}, newest.touched_by, newest.touched});
    }
    if (lock && !is_own) return work_.Fail({Fault::Kind::kLocked, key, *std::move(lock)});
    const bool exists = newest.IsSeenBy(lock ? std::max(start(), lock->for_update) : start());
    if (exists &&
        (mutation.op == Mutation::Op::kInsert || mutation.op == Mutation::Op::kCheckAbsent)) {
      return work_.Fail({Fault::Kind::kExists, key});
    }
    if (mutation.belief == (exists ? Belief::kAbsent : Belief::kExists)) {
      const auto kind = exists ? Fault::Kind::kBelievedAbsent : Fault::Kind::kBelievedToExist;
      return work_.Fail({kind, key, {}, newest.touched_by, newest.touched});
    }
    pending_.push_back({&mutation, std::move(lock)});
    return absl::OkStatus();
  }

  absl::Status Repeat(const std::string& key, Outcome outcome) {
    switch (outcome.kind) {
      case Outcome::Kind::kRolledBack:
        return work_.Fail({Fault::Kind::kRolledBack, key});
      case Outcome::Kind::kChecked:
        has_ordinary_lock_ |= outcome.stamp == start();
        promised_ = std::max(promised_, outcome.stamp);
        break;
      case Outcome::Kind::kCommitted:
        work_.answer() = {
            .fate = Fate::kCommitted, .commit = outcome.stamp, .min_commit = outcome.stamp};
        break;
    }
    return absl::OkStatus();
  }

  // Empty if the transaction has to commit in two phases.
  std::optional<Stamp> Reserve() {
    if (has_ordinary_lock_) return std::nullopt;
    if (pending_.empty()) return promised_;
    const Lock& asked = prewrite_.lock;
    Stamp least = std::max({After(start()), After(asked.for_update), asked.min_commit, promised_});
    // Go's client leaves such keys out of the secondaries, so they must not move the commit.
    if (std::ranges::none_of(pending_, [&](const Pending& one) { return NeedsLock(one); })) {
      return least;
    }
    std::vector<std::string_view> keys;
    for (const auto& [mutation, held] : pending_) {
      keys.push_back(mutation->key);
      if (held) least = std::max({least, After(held->for_update), held->min_commit});
    }
    return work_.gate().Reserve(keys, least, prewrite_.max_commit);
  }

  // The primary always gets a lock, since the transaction's fate rests on it.
  bool NeedsLock(const Pending& one) const {
    return one.mutation->op != Mutation::Op::kCheckAbsent || one.pessimistic ||
           one.mutation->key == prewrite_.lock.primary;
  }

  // Leaves the fate open if it is too much.
  absl::Status Publish(Stamp commit) {
    for (const Pending& one : pending_) {
      const Mutation& mutation = *one.mutation;
      if (!NeedsLock(one)) {
        work_.PutOutcome(mutation.key, start(), {Outcome::Kind::kCommitted, commit});
        continue;
      }
      ABSL_ASSIGN_OR_RETURN(Version newest, work_.FindNewest(mutation.key));
      if (one.pessimistic) work_.DeleteLock(mutation.key);
      Lock change{
          .kind = KindOf(mutation.op), .start = start(), .value_ttl = prewrite_.lock.value_ttl};
      if (change.kind == Lock::Kind::kPut) change.value = mutation.value;
      work_.Publish(mutation.key, std::move(change), std::move(newest), commit);
      if (work_.written_bytes() > kMaxOnePhaseBytes) {
        work_.DropEffects();
        return absl::OkStatus();
      }
    }
    work_.answer() = {.fate = Fate::kCommitted, .commit = commit};
    return absl::OkStatus();
  }

  // They are async if `commit` is given.
  void WriteLocks(std::optional<Stamp> commit) {
    Lock lock = prewrite_.lock;
    const std::vector<std::string> secondaries = std::exchange(lock.secondaries, {});
    lock.async = commit.has_value();
    for (const Pending& one : pending_) {
      const Mutation& mutation = *one.mutation;
      if (!NeedsLock(one)) {
        work_.PutOutcome(mutation.key, start(),
                         {Outcome::Kind::kChecked, commit.value_or(start())});
        continue;
      }
      const Lock& held = one.pessimistic ? *one.pessimistic : prewrite_.lock;
      lock.kind = KindOf(mutation.op);
      lock.value = lock.kind == Lock::Kind::kPut ? mutation.value : "";
      lock.ttl = std::max(prewrite_.lock.ttl, held.ttl);
      lock.for_update = std::max(prewrite_.lock.for_update, held.for_update);
      lock.min_commit = commit.value_or(std::max(prewrite_.lock.min_commit, held.min_commit));
      lock.secondaries.clear();
      if (lock.async && mutation.key == lock.primary) lock.secondaries = secondaries;
      work_.PutLock(mutation.key, lock);
    }
    work_.answer().min_commit = commit.value_or(Stamp());
  }

  const Prewrite& prewrite_;
  Workspace& work_;
  std::vector<Pending> pending_;
  // From the keys that an earlier copy of the request has written.
  bool has_ordinary_lock_ = false;
  Stamp promised_;
};

}  // namespace

absl::Status Run(const Prewrite& prewrite, Workspace& work) {
  work.gate().NoteRead(prewrite.lock.start);
  return Prewriter(prewrite, work).Run();
}

}  // namespace ebbkv::mvcc
