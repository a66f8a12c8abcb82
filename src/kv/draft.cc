#include "kv/draft.h"

#include <utility>

#include "absl/status/status_macros.h"

namespace ebbkv::kv {

using storage::Effect;
using storage::Record;

namespace {

// Passing a key takes about as long as loading this many bytes.
constexpr int64_t kWalkCostPerKey = kKiB;

}  // namespace

absl::Status Draft::CheckReading() const {
  if (read_cost_ <= read_limit_) return absl::OkStatus();
  return absl::InvalidArgumentError(
      "the request reads over the limit of 1 GiB or a million keys while other writes wait; split "
      "it up, and run KEYS and DBSIZE outside MULTI");
}

void Draft::UpdateIndex() {
  for (; indexed_ < effects_.size(); ++indexed_) {
    const Effect& effect = effects_[indexed_];
    if (effect.kind != Effect::Kind::kDeleteRange) {
      by_key_[effect.key] = indexed_;
      continue;
    }
    std::erase_if(range_deletes_, [&](size_t earlier) {
      return effect.key <= effects_[earlier].key && effects_[earlier].value <= effect.value;
    });
    range_deletes_.push_back(indexed_);
  }
}

const Effect* Draft::Latest(std::string_view key) const {
  std::optional<size_t> latest;
  if (const auto found = by_key_.find(key); found != by_key_.end()) latest = found->second;
  for (const size_t position : range_deletes_) {
    const Effect& range = effects_[position];
    if (position > latest && range.key <= key && key < range.value) latest = position;
  }
  return latest ? &effects_[*latest] : nullptr;
}

absl::StatusOr<std::optional<Draft::Value>> Draft::Find(const Key& key, bool with_bytes) {
  ABSL_RETURN_IF_ERROR(CheckReading());
  std::optional<Value> found;
  const auto take = [&](size_t, const Record& record) {
    read_cost_ += std::ssize(record.value);
    if (!moment_.IsLive(record.deadline)) return;
    found = {std::string(with_bytes ? record.value : ""), std::ssize(record.value),
             record.deadline};
  };
  const std::string_view stored = key.stored;
  if (const Loan* loan = FindLoan(loans_, stored)) {
    if (loan->exists) take(0, {loan->value, loan->deadline});
    if (found) found->size = loan->size;
    return found;
  }
  ABSL_RETURN_IF_ERROR(Read(stored, take));
  return found;
}

absl::StatusOr<std::optional<Draft::Value>> Draft::FindStored(std::string_view key) {
  std::optional<Value> found;
  ABSL_RETURN_IF_ERROR(Read(key, [&](size_t, const Record& record) {
    read_cost_ += std::ssize(record.value);
    found = {std::string(record.value), std::ssize(record.value), record.deadline};
  }));
  return found;
}

absl::Status Draft::Read(std::string_view key, storage::Store::ReadVisitor visit) {
  UpdateIndex();
  const Effect* effect = Latest(key);
  if (effect == nullptr) return store_.Read({&key, 1}, visit);
  if (effect->kind == Effect::Kind::kPut) visit(0, effect->record());
  return absl::OkStatus();
}

absl::Status Draft::Walk(KeyRange& range, storage::Store::WalkVisitor visit) {
  ABSL_RETURN_IF_ERROR(CheckReading());
  UpdateIndex();
  std::optional<std::string> resume;
  const auto offer = [&](std::string_view key, const Record& record) {
    read_cost_ += kWalkCostPerKey + std::ssize(record.value);
    if (moment_.IsLive(record.deadline) && !visit(key, record)) resume = Successor(key);
  };
  auto pending = by_key_.lower_bound(range.begin);
  const auto offer_effects_before = [&](std::string_view bound) {
    for (; !resume && pending != by_key_.end() && pending->first < bound; ++pending) {
      const Effect* effect = Latest(pending->first);
      if (effect->kind == Effect::Kind::kPut) offer(effect->key, effect->record());
    }
  };

  ABSL_RETURN_IF_ERROR(store_.Walk(range, [&](std::string_view key, const Record& record) {
    offer_effects_before(key);
    if (!resume && Latest(key) == nullptr) offer(key, record);
    return !resume;
  }));
  offer_effects_before(std::min(range.begin, range.end));
  if (resume) {
    range.begin = *std::move(resume);
  } else if (!range.empty()) {
    // A step that ended by itself may have passed thousands of deleted keys, which we never saw.
    read_cost_ += 4096 * kWalkCostPerKey;
  }
  return absl::OkStatus();
}

void Draft::Add(Effect effect) {
  bytes_ += effect.bytes();
  effects_.push_back(std::move(effect));
}

void Draft::AddTable(storage::LoadedTable table) {
  bytes_ += std::ssize(table.file);
  table_ = std::move(table);
}

void Draft::Put(Key key, std::string value, Deadline deadline) {
  if (HasPassed(deadline, judged_at())) {
    // The client takes this for expiry, which not even a power loss may undo.
    RequireFloor();
    Delete(std::move(key));
  } else if (Loan* loan = FindLoan(loans_, key.stored)) {
    loaned_bytes_ += std::ssize(value);
    *loan = {std::move(key), true, true, std::ssize(value), std::move(value), deadline};
  } else {
    Add({Effect::Kind::kPut, std::move(key.stored), std::move(value), deadline});
  }
}

void Draft::Delete(Key key) {
  if (Loan* loan = FindLoan(loans_, key.stored)) {
    *loan = {.key = std::move(key), .changed = true};
  } else {
    Add({.kind = Effect::Kind::kDelete, .key = std::move(key.stored)});
  }
}

void Draft::DeleteRange(KeyRange range) {
  if (range.empty()) return;
  Add({.kind = Effect::Kind::kDeleteRange,
       .key = std::move(range.begin),
       .value = std::move(range.end)});
}

void Draft::Truncate(size_t count) {
  if (count < indexed_) {
    indexed_ = 0;
    by_key_.clear();
    range_deletes_.clear();
  }
  for (; effects_.size() > count; effects_.pop_back()) bytes_ -= effects_.back().bytes();
  if (count == 0 && table_) bytes_ -= std::ssize(std::exchange(table_, {})->file);
}

storage::Entry Draft::Finish(Stamp stamp) && {
  return {stamp, std::move(effects_), requires_floor(), moment_.valid_until(), std::move(table_)};
}

}  // namespace ebbkv::kv
