#include "kv/recorder.h"

#include <algorithm>
#include <set>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "base/units.h"
#include "kv/lanes.h"
#include "storage/table_file.h"

namespace ebbkv::kv {
namespace {

// A reader takes whole records.
constexpr int64_t kFullRecordBytes = kMiB;

bool Overlaps(const storage::FeedTerms& terms, const KeyRange& range, bool only_watched) {
  return std::ranges::any_of(terms.scopes, [&](const storage::Scope& scope) {
    return (scope.expirations || !only_watched) && !scope.Clip(range).empty();
  });
}

// The others have bounds of their own, and would never end if they were refused.
bool CanBeSplitUp(const Request& request) {
  return StepOf(request) == nullptr && Opening<Ingest>(request) == nullptr &&
         Opening<Unlock>(request) == nullptr && Opening<Reap>(request) == nullptr;
}

}  // namespace

absl::StatusOr<Holding> Holding::Of(std::string_view key, const storage::Record& record) {
  if (!mvcc::IsKey(key)) return Holding{true, std::string(record.value), record.deadline};
  ABSL_ASSIGN_OR_RETURN(mvcc::Version version, mvcc::Version::Decode(record.value));
  if (version.end <= version.commit) return Holding();
  const Deadline deadline = version.ValueDeadline();
  return Holding{true, std::move(version.value), deadline};
}

absl::Status Recorder::Note(const Request& request, size_t first_effect, int64_t room) {
  if (terms_.scopes.empty()) return absl::OkStatus();
  noted_.clear();
  borrowed_.clear();
  absl::Status status = NoteEffects(request, first_effect);
  int64_t bytes = 0;
  int raw_writes = 0;
  for (const auto& [slot, change] : noted_) {
    bytes += std::ssize(change.key) + std::ssize(change.value);
    raw_writes += static_cast<int>(slot.second == Position::kRawWrites);
  }
  if (bytes > room && CanBeSplitUp(request)) {
    status.Update(absl::InvalidArgumentError(
        absl::StrCat("feeds would need another ", FormatBytes(bytes),
                     " for the request, which puts it over the limit on one write; split it up")));
  }
  if (!status.ok()) {
    indexed_ = 0;
    by_key_.clear();
    range_deletes_.clear();
    return status;
  }
  ++requests_;
  for (auto& [slot, change] : noted_) {
    if (raw_writes > 1 && slot.second == Position::kRawWrites) change.request = requests_;
    Keep(slot, change);
  }
  return absl::OkStatus();
}

void Recorder::Keep(Slot slot, const Change& change) {
  std::vector<std::string>& parts = records_[slot];
  if (parts.empty() || std::ssize(parts.back()) >= kFullRecordBytes) parts.emplace_back();
  bytes_ -= std::ssize(parts.back());
  change.AppendTo(parts.back());
  bytes_ += std::ssize(parts.back());
}

absl::Status Recorder::NoteEffects(const Request& request, size_t first_effect) {
  const size_t end = draft_.effects().size();
  if (first_effect == end) return absl::OkStatus();
  if (Opening<Ingest>(request) != nullptr) return NoteTable(*draft_.table());

  Occasion occasion{draft_.judged_at(),
                    StepOf(request) != nullptr || Opening<Reap>(request) != nullptr};
  if (const auto* unlock = Opening<Unlock>(request)) {
    occasion = {std::min(unlock->not_before, draft_.judged_at()), false, true};
  }
  for (size_t place = first_effect; place < end; ++place) {
    const storage::Effect& effect = draft_.effects()[place];
    if (effect.kind == storage::Effect::Kind::kDeleteRange) {
      ABSL_RETURN_IF_ERROR(NoteRange(place, {effect.key, effect.value},
                                     {Change::Kind::kDeleteRange, effect.key, effect.value}));
    } else if (Keyspace::IsDecision(effect.key)) {
      ABSL_RETURN_IF_ERROR(NoteDecision(effect));
    } else if (terms_.Captures(effect.key)) {
      ABSL_RETURN_IF_ERROR(NoteKey(place, occasion));
    }
  }
  return absl::OkStatus();
}

absl::Status Recorder::NoteKey(size_t place, Occasion occasion) {
  const storage::Effect& effect = draft_.effects()[place];
  const bool is_put = effect.kind == storage::Effect::Kind::kPut;
  Change change{is_put ? Change::Kind::kPut : Change::Kind::kDelete, effect.key, effect.value,
                effect.deadline};
  Slot slot{stamp_, Position::kRawWrites};
  if (!is_put || !mvcc::IsKey(effect.key)) return NoteWrite(place, change, slot, occasion);

  ABSL_ASSIGN_OR_RETURN(mvcc::Version version, mvcc::Version::Decode(effect.value));
  if (occasion.commits) {
    // A commit that only had the key locked leaves its value, and one may write its primary twice.
    const storage::Effect* earlier = EffectBefore(place, effect.key);
    if (version.touched > version.commit ||
        (earlier != nullptr && earlier->value == effect.value)) {
      return absl::OkStatus();
    }
    slot = {version.commit, version.touched_by.bits()};
    occasion.judged_at = version.commit.time();
  }
  change.deadline = version.ValueDeadline();
  change.value = borrowed_.emplace_back(std::move(version.value));
  if (version.end <= version.commit) change = {Change::Kind::kDelete, effect.key};
  return NoteWrite(place, change, slot, occasion);
}

absl::Status Recorder::NoteWrite(size_t place, const Change& change, Slot slot, Occasion occasion) {
  const bool is_watched = terms_.Watches(change.key);
  const bool deletes = change.kind == Change::Kind::kDelete;
  // Locking a key that is absent stores a delete.
  if (is_watched || (deletes && occasion.commits)) {
    ABSL_ASSIGN_OR_RETURN(Holding old, HoldingBefore(place, change.key));
    const bool was_live = old.exists && !HasPassed(old.deadline, occasion.judged_at);
    // The alarm of an earlier deadline will be set anew when it finds the key alive.
    const bool has_alarm = was_live && old.deadline && old.deadline <= change.deadline;
    if (is_watched && !has_alarm && !occasion.is_recorded) {
      if (was_live && old.deadline) alarms_.Unset(draft_, *old.deadline, change.key);
      if (change.deadline) alarms_.Set(draft_, *change.deadline, change.key);
    }
    if (is_watched && old.exists && !was_live) NoteExpiry(change.key, std::move(old));
    if (deletes && !was_live) return absl::OkStatus();
  }
  if (!occasion.is_recorded) noted_.emplace_back(slot, change);
  return absl::OkStatus();
}

void Recorder::NoteExpiry(std::string_view key, Holding last) {
  const Slot slot{Stamp().Next(*last.deadline), Position::kExpiries};
  noted_.emplace_back(slot, Change{Change::Kind::kExpire, borrowed_.emplace_back(key),
                                   borrowed_.emplace_back(std::move(last.value)), last.deadline});
}

// So a request across regions is in one record, and no reader has to wait for its locks.
absl::Status Recorder::NoteDecision(const storage::Effect& effect) {
  if (effect.kind != storage::Effect::Kind::kPut) return absl::OkStatus();
  ABSL_ASSIGN_OR_RETURN(Decision decision, Decision::Decode(effect.value));
  for (Loan& loan : decision.loans) {
    if (!loan.changed || !terms_.Captures(loan.key.stored)) continue;
    const Change change{loan.exists ? Change::Kind::kPut : Change::Kind::kDelete,
                        borrowed_.emplace_back(std::move(loan.key.stored)),
                        borrowed_.emplace_back(std::move(loan.value)), loan.deadline};
    if (change.deadline && terms_.Watches(change.key)) {
      alarms_.Set(draft_, *change.deadline, change.key);
    }
    noted_.emplace_back(Slot{stamp_, Position::kRawWrites}, change);
  }
  return absl::OkStatus();
}

absl::Status Recorder::NoteRange(size_t place, const KeyRange& range, const Change& change) {
  if (!Overlaps(terms_, range, /*only_watched=*/false)) return absl::OkStatus();
  noted_.emplace_back(Slot{stamp_, Position::kRawWrites}, change);
  if (!Overlaps(terms_, range, /*only_watched=*/true)) return absl::OkStatus();

  // Keys that have only just expired are about to lose their values.
  ABSL_ASSIGN_OR_RETURN(const std::vector<Alarm> due, alarms_.Due(draft_, draft_.judged_at()));
  std::set<std::string_view> keys;
  for (const Alarm& alarm : due) keys.insert(alarm.keys.begin);
  for (const std::string_view key : keys) {
    if (!range.Contains(key) || !terms_.Watches(key)) continue;
    ABSL_ASSIGN_OR_RETURN(Holding old, HoldingBefore(place, key));
    if (HasPassed(old.deadline, draft_.judged_at())) NoteExpiry(key, std::move(old));
  }
  return absl::OkStatus();
}

absl::Status Recorder::NoteTable(const storage::LoadedTable& table) {
  ABSL_RETURN_IF_ERROR(
      NoteRange(0, table.range, {Change::Kind::kTable, table.range.begin, table.file}));
  const bool may_expire = table.first_deadline || mvcc::IsKey(table.range.begin);
  if (!may_expire || !Overlaps(terms_, table.range, /*only_watched=*/true)) return absl::OkStatus();
  // One for each key would hold up the log.
  alarms_.Set(draft_, draft_.now(), table.range, stamp_);
  if (!HasPassed(table.first_deadline, draft_.judged_at())) return absl::OkStatus();
  // These would expire before they were written.
  return storage::ReadTable(table.file, [&](std::string_view key, const storage::Record& record) {
    if (HasPassed(record.deadline, draft_.judged_at())) {
      draft_.Add({storage::Effect::Kind::kDelete, std::string(key)});
    }
    return absl::OkStatus();
  });
}

const storage::Effect* Recorder::EffectBefore(size_t place, std::string_view key) {
  for (; indexed_ < place; ++indexed_) {
    const storage::Effect& effect = draft_.effects()[indexed_];
    if (effect.kind == storage::Effect::Kind::kDeleteRange) {
      by_key_.erase(by_key_.lower_bound(effect.key), by_key_.lower_bound(effect.value));
      range_deletes_.push_back(&effect);
    } else if (terms_.Captures(effect.key)) {
      by_key_[effect.key] = &effect;
    }
  }
  if (const auto found = by_key_.find(key); found != by_key_.end()) return found->second;
  const auto covering = std::ranges::find_if(range_deletes_, [&](const storage::Effect* range) {
    return range->key <= key && key < range->value;
  });
  return covering != range_deletes_.end() ? *covering : nullptr;
}

absl::StatusOr<Holding> Recorder::HoldingBefore(size_t place, std::string_view key) {
  absl::StatusOr<Holding> holding = Holding();
  if (const storage::Effect* effect = EffectBefore(place, key)) {
    if (effect->kind == storage::Effect::Kind::kPut) holding = Holding::Of(key, effect->record());
    return holding;
  }
  ABSL_RETURN_IF_ERROR(draft_.store().Read({&key, 1}, [&](size_t, const storage::Record& record) {
    holding = Holding::Of(key, record);
  }));
  return holding;
}

std::optional<Stamp> Recorder::Finish(std::string_view head) {
  if (records_.empty()) return std::nullopt;
  const std::string lane = LaneOf(storage::kChangesClass, head);
  for (auto& [slot, parts] : records_) {
    Position position{slot.first, slot.second, stamp_};
    for (std::string& part : parts) {
      draft_.Add({storage::Effect::Kind::kPut, lane + position.Encode(), std::move(part)});
      ++position.part;
    }
  }
  return std::max(stamp_, records_.rbegin()->first.first);
}

}  // namespace ebbkv::kv
