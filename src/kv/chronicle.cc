#include "kv/chronicle.h"

#include <algorithm>
#include <utility>

#include "absl/status/status_macros.h"
#include "kv/lanes.h"

namespace ebbkv::kv {
namespace {

// For one Reap, while other writes wait.
constexpr size_t kMaxReapedKeys = 2048;
constexpr int64_t kMaxReapedBytes = 4 * kMiB;

absl::StatusOr<storage::FeedTerms> DecodeTerms(std::string_view bytes) {
  if (auto terms = storage::FeedTerms::Decode(bytes)) return *std::move(terms);
  return absl::DataLossError("a region's record of its feeds is damaged; restore the data");
}

std::vector<KeyRange> TxnLocksAt(const KeyRange& places) {
  return {mvcc::LockRange(InClass(mvcc::kKeyClasses[0], places)),
          mvcc::LockRange(InClass(mvcc::kKeyClasses[1], places))};
}

// One step. It leaves `range` at the first key that it finds.
absl::StatusOr<bool> MayHaveAny(Draft& draft, KeyRange& range) {
  std::optional<std::string> found;
  ABSL_RETURN_IF_ERROR(draft.Walk(range, [&](std::string_view key, const storage::Record&) {
    found = key;
    return false;
  }));
  if (found) range.begin = *std::move(found);
  return !range.empty();
}

// Older snapshots still see the value, and it is collected like any that a commit has replaced.
absl::Status EndVersion(const std::string& key, std::string_view bytes, Draft& draft) {
  ABSL_ASSIGN_OR_RETURN(mvcc::Version newest, mvcc::Version::Decode(bytes));
  const mvcc::Version old{.commit = newest.commit,
                          .end = newest.end,
                          .value = std::exchange(newest.value, {}),
                          .deadline = newest.end};
  newest.commit = newest.end;
  draft.Add({storage::Effect::Kind::kPut, mvcc::OldVersionKey(key, old.commit), old.Encode()});
  draft.Add({storage::Effect::Kind::kPut, key, newest.Encode()});
  return absl::OkStatus();
}

absl::StatusOr<bool> MayCommitBefore(const std::string& key, Time deadline, Draft& draft) {
  ABSL_ASSIGN_OR_RETURN(const auto stored, draft.FindStored(mvcc::LockKey(key)));
  if (!stored) return false;
  ABSL_ASSIGN_OR_RETURN(const auto lock, mvcc::Lock::Decode(stored->bytes, /*with_value=*/false));
  return lock.kind != mvcc::Lock::Kind::kPessimistic &&
         std::max(lock.start, lock.min_commit).time() < deadline;
}

}  // namespace

absl::Status Chronicle::Load(const storage::Store& store, KeyRange places,
                             std::optional<Time> held_at) {
  places_ = std::move(places);
  heads_ = {HeadAt(places_.begin)};
  std::string own;
  const auto take = [&](std::string_view head, const storage::Record& record) {
    if (head == heads_.front()) {
      own = record.value;
    } else {
      heads_.emplace_back(head);
      const auto merged = storage::FeedTerms::Decode(record.value);
      if (merged) held_at = std::max(held_at, merged->held_at);
    }
    return true;
  };
  for (KeyRange rest = InClass(storage::kTermsClass, places_); !rest.empty();) {
    ABSL_RETURN_IF_ERROR(store.Walk(rest, take));
  }
  ABSL_ASSIGN_OR_RETURN(terms_, DecodeTerms(own));
  terms_.Adopt({.held_at = held_at});
  alarms_.Load(heads_);
  // A commit's timestamp can be a little ahead of every entry.
  last_recorded_ = Stamp().Next(store.applied().time() + std::chrono::seconds(1));
  has_history_ = terms_.revision > 0 || heads_.size() > 1;
  unsearched_ = TxnLocksAt(places_);
  Publish();
  return absl::OkStatus();
}

void Chronicle::Publish() {
  revision_ = terms_.revision;
  held_at_ = terms_.held_at.value_or(Time::max());
  watches_ = terms_.WatchesAny();
}

void Chronicle::Note(const storage::Effect& effect) {
  const bool is_put = effect.kind == storage::Effect::Kind::kPut;
  wrote_lock_ |= is_put && storage::IsTxnLock(effect.key);
  if (!effect.key.starts_with(storage::kTermsClass)) return;
  if (is_put) {
    next_terms_ = effect.value;
  } else {
    deleted_heads_.push_back(effect.key);
  }
}

void Chronicle::EndEntry(Recorder& recorder) {
  if (terms_.scopes.empty()) return;
  if (const std::optional<Stamp> last = recorder.Finish(heads_.front())) {
    // It is above a trim in the same entry, even if that was by a timestamp which is ahead.
    last_recorded_ = std::max({last_recorded_, *last, mvcc::After(trimmed_.value_or(Stamp()))});
    has_history_ = true;
  }
}

void Chronicle::Settle(bool committed) {
  const std::optional<std::string> next_terms = std::exchange(next_terms_, {});
  const std::vector<std::string> deleted_heads = std::exchange(deleted_heads_, {});
  const std::optional<Stamp> trimmed = std::exchange(trimmed_, {});
  if (!committed) return;
  for (const std::string& head : deleted_heads) {
    std::erase(heads_, head);
    alarms_.Forget(head);
  }
  trimmed_through_ = trimmed.value_or(trimmed_through_);
  if (trimmed >= last_recorded_) has_history_ = false;
  if (!next_terms) return;
  terms_.Adopt(*storage::FeedTerms::Decode(*next_terms));
  Publish();
}

absl::Status Chronicle::Run(const SetTerms& set, Draft& draft, Result& /*result*/) {
  ABSL_ASSIGN_OR_RETURN(const storage::FeedTerms told, DecodeTerms(set.terms));
  ABSL_ASSIGN_OR_RETURN(const auto stored, draft.FindStored(heads_.front()));
  ABSL_ASSIGN_OR_RETURN(storage::FeedTerms terms, DecodeTerms(stored ? stored->bytes : ""));
  const bool has_new_scopes = told.revision > terms.revision;
  // The head that had the later time may be about to go.
  const bool was_behind = terms.Adopt({.held_at = terms_.held_at});
  if (terms.Adopt(told) || was_behind) {
    draft.Add({storage::Effect::Kind::kPut, heads_.front(), terms.Encode()});
    draft.RequireFloor();  // So that it is synced in every mode.
  }
  if (has_new_scopes && !terms.WatchesAny()) {
    draft.DeleteRange(LanesAt(storage::kAlarmsClass, places_));
  }
  // Feeds that stand still would otherwise pile up deleted ranges.
  return set.trim_through > trimmed_through_ ? Trim(set.trim_through, draft) : absl::OkStatus();
}

absl::Status Chronicle::Trim(Stamp through, Draft& draft) {
  for (const std::string& head : heads_) {
    const std::string lane = LaneOf(storage::kChangesClass, head);
    KeyRange kept{lane + Position::After(through), KeyRange::WithPrefix(lane).end};
    draft.DeleteRange({lane, kept.begin});
    // The lane of a region that was merged away gets nothing new.
    if (head == heads_.front() || (terms_.WatchesAny() && alarms_.MayHaveAny(head))) continue;
    ABSL_ASSIGN_OR_RETURN(const bool is_needed, MayHaveAny(draft, kept));
    if (!is_needed) draft.Add({storage::Effect::Kind::kDelete, head});
  }
  trimmed_ = through;
  return absl::OkStatus();
}

absl::Status Chronicle::Run(const Seal& /*seal*/, Draft& draft, Result& result) {
  draft.RequireFloor();
  ABSL_ASSIGN_OR_RETURN(result.found, MayHaveLocks(draft));
  if (!terms_.WatchesAny()) return absl::OkStatus();
  // A new leader has yet to find the first.
  if (alarms_.first() == Time()) ABSL_RETURN_IF_ERROR(alarms_.Due(draft, Time()).status());
  if (alarms_.first() != Time::max()) result.deadline = alarms_.first();
  return absl::OkStatus();
}

// Searching passes every deleted lock, so a region that is busy with transactions leaves it to a
// thread that does not hold up the log.
absl::StatusOr<bool> Chronicle::MayHaveLocks(Draft& draft) {
  if (std::exchange(wrote_lock_, false)) {
    unsearched_ = TxnLocksAt(places_);
    return true;
  }
  for (; !unsearched_.empty(); unsearched_.pop_back()) {
    ABSL_ASSIGN_OR_RETURN(const bool may_have, MayHaveAny(draft, unsearched_.back()));
    if (may_have) return true;
  }
  return false;
}

absl::Status Chronicle::Run(Ring& ring, Draft& draft, Result& result) {
  for (std::string& name : ring.dismissed) alarms_.Dismiss(draft, std::move(name));
  ABSL_ASSIGN_OR_RETURN(const std::vector<Alarm> due, alarms_.Due(draft, ring.through));
  for (const Alarm& alarm : due) result.rows.push_back(alarm.ToRow());
  return absl::OkStatus();
}

absl::Status Chronicle::Run(const Reap& reap, Draft& draft, Result& result) {
  std::vector<std::string> keys;
  KeyRange rest = reap.range;
  if (rest.end == Successor(rest.begin)) {
    keys.push_back(std::exchange(rest.begin, rest.end));
  } else {
    // A key that only the draft has was given its alarm when it was written.
    ABSL_RETURN_IF_ERROR(
        draft.store().Walk(rest, [&](std::string_view key, const storage::Record& record) {
          if (record.deadline || mvcc::IsKey(key)) keys.emplace_back(key);
          return keys.size() < kMaxReapedKeys;
        }));
  }
  result.applied = true;
  const int64_t full = draft.read_cost() + kMaxReapedBytes;
  for (const std::string& key : keys) {
    if (!terms_.Watches(key)) continue;
    const bool has_room = draft.read_cost() < full;
    if (has_room) {
      ABSL_ASSIGN_OR_RETURN(result.applied, ReapKey(key, reap.at, draft));
    }
    if (has_room && result.applied) continue;
    rest.begin = key;
    break;
  }
  if (!rest.empty()) result.resume = std::move(rest.begin);
  return absl::OkStatus();
}

absl::StatusOr<bool> Chronicle::ReapKey(const std::string& key, Stamp at, Draft& draft) {
  ABSL_ASSIGN_OR_RETURN(const auto stored, draft.FindStored(key));
  if (!stored) return true;
  ABSL_ASSIGN_OR_RETURN(const Holding held, Holding::Of(key, {stored->bytes, stored->deadline}));
  if (!held.deadline) return true;
  const bool is_raw = !mvcc::IsKey(key);
  if (is_raw && *held.deadline <= draft.judged_at()) {
    draft.RequireFloor();
    draft.Add({storage::Effect::Kind::kDelete, key});
    return true;
  }
  // A watermark may have passed this region already, and would miss an alarm that is due.
  if (at == Stamp() || *held.deadline > draft.now()) {
    alarms_.Set(draft, *held.deadline, key);
    return true;
  }
  if (is_raw || *held.deadline > at.time()) return false;
  ABSL_ASSIGN_OR_RETURN(const bool is_open, MayCommitBefore(key, *held.deadline, draft));
  if (!is_open) ABSL_RETURN_IF_ERROR(EndVersion(key, stored->bytes, draft));
  return !is_open;
}

}  // namespace ebbkv::kv
