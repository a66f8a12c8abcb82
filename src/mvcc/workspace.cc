#include "mvcc/workspace.h"

#include <algorithm>
#include <utility>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "mvcc/keys.h"

namespace ebbkv::mvcc {

absl::StatusOr<std::optional<std::string>> Workspace::Find(std::string_view stored_key) {
  ABSL_ASSIGN_OR_RETURN(auto bytes, source_.find(stored_key));
  if (bytes) read_bytes_ += std::ssize(*bytes);
  return bytes;
}

absl::StatusOr<std::optional<Lock>> Workspace::FindLock(std::string_view key, bool with_value) {
  ABSL_ASSIGN_OR_RETURN(const auto bytes, Find(LockKey(key)));
  if (!bytes) return std::nullopt;
  return Lock::Decode(*bytes, with_value);
}

absl::StatusOr<Version> Workspace::FindNewest(std::string_view key) {
  ABSL_ASSIGN_OR_RETURN(const auto bytes, Find(key));
  return bytes ? Version::Decode(*bytes) : Version();
}

absl::StatusOr<std::optional<Outcome>> Workspace::FindOutcome(std::string_view key, Stamp start) {
  ABSL_ASSIGN_OR_RETURN(const auto bytes, Find(OutcomeKey(key, start)));
  if (!bytes) return std::nullopt;
  return Outcome::Decode(*bytes);
}

absl::StatusOr<Row> Workspace::See(std::string_view key, Version& newest, Stamp snapshot) {
  absl::StatusOr<Version> version = std::move(newest);
  if (version->commit > snapshot) {
    // Each version knows its own end, so it does not matter which others have been collected.
    bool found = false;
    const auto take = [&](std::string_view, const storage::Record& record) {
      version = Version::Decode(record.value);
      found = true;
      return false;
    };
    for (KeyRange older = OldVersions(key, snapshot); !found && !older.empty();) {
      ABSL_RETURN_IF_ERROR(source_.walk(older, take, Direction::kForward));
    }
    ABSL_RETURN_IF_ERROR(version.status());
  }
  if (!version->IsSeenBy(snapshot)) return Row{std::string(key)};
  return Row{std::string(key), true,         std::move(version->value),
             version->commit,  std::nullopt, version->ValueDeadline()};
}

absl::Status Workspace::CheckSafePoint(Stamp stamp) const {
  const Stamp safe_point = source_.store.safe_point();
  if (stamp >= safe_point) return absl::OkStatus();
  return absl::OutOfRangeError(absl::StrCat(
      "timestamp ", stamp.bits(), " is below the safe point ", safe_point.bits(),
      ", so its versions may be gone; start a new transaction, and for long ones raise "
      "--txn-history or run `ebbkv safe-point hold`"));
}

void Workspace::Put(std::string stored_key, std::string value) {
  result_.effects.push_back({storage::Effect::Kind::kPut, std::move(stored_key), std::move(value)});
  written_bytes_ += result_.effects.back().bytes();
}

void Workspace::PutLock(std::string_view key, const Lock& lock) {
  Put(LockKey(key), lock.Encode());
}

void Workspace::DeleteLock(std::string_view key) {
  result_.effects.push_back({storage::Effect::Kind::kDelete, LockKey(key)});
  written_bytes_ += result_.effects.back().bytes();
}

void Workspace::PutOutcome(std::string_view key, Stamp start, Outcome outcome) {
  Put(OutcomeKey(key, start), outcome.Encode());
}

void Workspace::Publish(std::string_view key, Lock lock, Version newest, Stamp commit) {
  // An expired value is not kept, or locking its key again and again would keep it on disk.
  if (lock.kind != Lock::Kind::kKeep || newest.end <= commit) {
    const Version old{.commit = newest.commit,
                      .end = std::min(newest.end, commit),
                      .value = std::move(newest.value),
                      .deadline = newest.end};
    if (old.end > std::max(old.commit, source_.store.safe_point())) {
      Put(OldVersionKey(key, old.commit), old.Encode());
    }
    newest = {.commit = commit, .end = commit, .value = std::move(lock.value)};
  }
  if (lock.kind == Lock::Kind::kPut) {
    const bool expires = lock.value_ttl != Millis(0);
    newest.end = expires ? Stamp().Next(commit.time() + lock.value_ttl) : kEndOfTime;
  }
  newest.touched = commit;
  newest.touched_by = lock.start;
  Put(std::string(key), newest.Encode());
  PutOutcome(key, lock.start, {Outcome::Kind::kCommitted, commit});
}

void Workspace::DropEffects() {
  result_.effects.clear();
  written_bytes_ = 0;
}

absl::Status Workspace::Fail(Fault fault) {
  fault.lock.value.clear();
  answer().faults.push_back(std::move(fault));
  return absl::OkStatus();
}

Evaluation Workspace::Finish() && {
  if (!answer().faults.empty()) return {{std::move(answer().faults)}};
  return std::move(result_);
}

}  // namespace ebbkv::mvcc
