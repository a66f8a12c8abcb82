#include "kv/lock_table.h"

#include <iterator>
#include <utility>

#include "absl/log/check.h"
#include "absl/status/status_macros.h"

namespace ebbkv::kv {
namespace {

bool IsKept(std::string_view key) { return Keyspace::IsLock(key) || Keyspace::IsDecision(key); }

}  // namespace

absl::Status LockTable::Load(const storage::Store& store, std::span<const KeyRange> ranges,
                             Time now) {
  const absl::MutexLock lock(mutex_);
  absl::Status status;
  const auto add = [&](std::string_view key, const storage::Record& record) {
    mutex_.AssertHeld();
    status.Update(Add(key, record.value, now));
    return true;
  };
  for (KeyRange range : ranges) {
    while (IsKept(range.begin) && !range.empty()) ABSL_RETURN_IF_ERROR(store.Walk(range, add));
  }
  return status;
}

absl::Status LockTable::Add(std::string_view key, std::string_view value, Time now) {
  if (Keyspace::IsLock(key)) {
    ABSL_ASSIGN_OR_RETURN(Claim claim, Claim::Decode(value));
    const Time due = std::max(claim.expires, now);
    locks_[Keyspace::LockedBy(std::string(key))] = {std::move(claim), due};
    size_ = locks_.size() + decisions_.size();
    ++taken_;
  } else {
    decisions_[key] = Decision::ExpiryOf(value);
    size_ = locks_.size() + decisions_.size();
  }
  return absl::OkStatus();
}

void LockTable::Note(const storage::Effect& effect, Time now) {
  if (!IsKept(effect.key)) return;
  const absl::MutexLock lock(mutex_);
  if (effect.kind == storage::Effect::Kind::kPut) {
    CHECK_OK(Add(effect.key, effect.value, now));
  } else if (Keyspace::IsLock(effect.key)) {
    locks_[released_.emplace_back(Keyspace::LockedBy(effect.key))].held = false;
  } else {
    decisions_.erase(effect.key);
  }
}

void LockTable::Settle() {
  if (empty()) return;
  const absl::MutexLock lock(mutex_);
  for (const std::string& key : std::exchange(released_, {})) {
    const auto found = locks_.find(key);
    if (found != locks_.end() && !found->second.held) locks_.erase(found);
  }
  size_ = locks_.size() + decisions_.size();
}

std::optional<Time> LockTable::HeldUntil(std::string_view key) const {
  const absl::ReaderMutexLock lock(mutex_);
  const auto found = locks_.find(key);
  if (found == locks_.end() || !found->second.held) return std::nullopt;
  return found->second.due;
}

std::optional<Time> LockTable::HeldUntil(const KeyRange& range) const {
  const absl::ReaderMutexLock lock(mutex_);
  for (auto it = locks_.lower_bound(range.begin); it != locks_.end() && it->first < range.end;
       ++it) {
    if (it->second.held) return it->second.due;
  }
  return std::nullopt;
}

bool LockTable::Covers(std::string_view key) const {
  if (empty()) return false;
  const absl::ReaderMutexLock lock(mutex_);
  return locks_.contains(key);
}

std::optional<std::string> LockTable::First(const KeyRange& range, Direction direction) const {
  if (empty() || range.empty()) return std::nullopt;
  const absl::ReaderMutexLock lock(mutex_);
  const auto first = locks_.lower_bound(range.begin);
  const auto last = locks_.lower_bound(range.end);
  if (first == last) return std::nullopt;
  return (direction == Direction::kForward ? first : std::prev(last))->first;
}

std::vector<Leftover> LockTable::Leftovers(Time now) const {
  std::vector<Leftover> leftovers;
  absl::btree_map<std::string_view, size_t> by_decision;
  const absl::ReaderMutexLock lock(mutex_);
  for (const auto& [key, holder] : locks_) {
    if (!holder.held || holder.claim.expires > now) continue;
    const auto [place, is_new] =
        by_decision.try_emplace(holder.claim.decision.stored, leftovers.size());
    if (is_new) leftovers.push_back({holder.claim});
    leftovers[place->second].locked.emplace_back().stored = key;
  }
  for (const auto& [key, expires] : decisions_) {
    if (expires > now) continue;
    Claim& claim = leftovers.emplace_back().claim;
    claim.decision.stored = key;
    claim.expires = expires;
  }
  return leftovers;
}

}  // namespace ebbkv::kv
