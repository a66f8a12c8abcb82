#include "kv/evaluate.h"

#include <cmath>
#include <functional>
#include <utility>

#include "absl/status/status_macros.h"
#include "base/coding.h"
#include "base/numbers.h"
#include "kv/range_reads.h"
#include "kv/receipt.h"
#include "mvcc/evaluate.h"
#include "mvcc/keys.h"

namespace ebbkv::kv {
namespace {

using Old = std::optional<Draft::Value>;

bool Holds(When when, const Old& old, std::string_view expected) {
  switch (when) {
    case When::kAlways:
      return true;
    case When::kAbsent:
      return !old;
    case When::kPresent:
      return old.has_value();
    case When::kEqual:
      return old && old->bytes == expected;
  }
  std::unreachable();
}

Deadline DeadlineOf(const Old& old) { return old ? old->deadline : std::nullopt; }

Key LockOf(Key key) {
  key.stored = Keyspace::LockOf(std::move(key.stored));
  return key;
}

class Evaluator {
 public:
  Evaluator(Draft& draft, const Memory& memory, Result& result)
      : draft_(draft),
        watches_(memory.watches),
        gate_(memory.gate),
        chronicle_(memory.chronicle),
        result_(result) {}

  absl::Status operator()(const Get& get) {
    ABSL_ASSIGN_OR_RETURN(Old old, Find(get.key, get.with_value));
    if (!old) return absl::OkStatus();
    result_.value = std::move(old->bytes);
    result_.number = old->size;
    result_.deadline = old->deadline;
    return absl::OkStatus();
  }

  absl::Status operator()(Put& put) {
    if (Overflows(put.expiry)) return Refuse(Refusal::kDeadlineOverflow);
    Old old;
    const bool stillborn = HasPassed(Resolve(put.expiry, old), draft_.judged_at());
    if (put.with_old_value || stillborn || NeedsOld(put.when, put.expiry)) {
      ABSL_ASSIGN_OR_RETURN(old, Find(put.key, put.with_old_value || put.when == When::kEqual));
    }
    result_.applied = Holds(put.when, old, put.expected);
    if (result_.applied && (old || !stillborn)) {
      Write(put.key, std::move(put.value), Resolve(put.expiry, old));
    }
    if (old && put.with_old_value) result_.value = std::move(old->bytes);
    return absl::OkStatus();
  }

  absl::Status operator()(PutAll& put) {
    if (Overflows(put.expiry)) return Refuse(Refusal::kDeadlineOverflow);
    std::vector<Deadline> deadlines;
    for (const auto& [key, value] : put.pairs) {
      Old old;
      if (NeedsOld(put.when, put.expiry)) {
        ABSL_ASSIGN_OR_RETURN(old, draft_.Find(key, /*with_bytes=*/false));
      }
      if (!Holds(put.when, old, "")) return absl::OkStatus();
      deadlines.push_back(Resolve(put.expiry, old));
    }
    for (size_t i = 0; i < put.pairs.size(); ++i) {
      Write(put.pairs[i].first, std::move(put.pairs[i].second), deadlines[i]);
    }
    return absl::OkStatus();
  }

  absl::Status operator()(Delete& del) {
    ABSL_ASSIGN_OR_RETURN(Old old, Find(del.key, del.with_old_value || del.expected));
    if (!old) return absl::OkStatus();
    result_.applied = !del.expected || old->bytes == *del.expected;
    if (result_.applied) draft_.Delete(std::move(del.key));
    if (del.with_old_value) result_.value = std::move(old->bytes);
    return absl::OkStatus();
  }

  absl::Status operator()(Erase& erase) {
    draft_.Delete(std::move(erase.key));
    return absl::OkStatus();
  }

  absl::Status operator()(Expire& expire) {
    if (Overflows(expire.expiry)) return Refuse(Refusal::kDeadlineOverflow);
    ABSL_ASSIGN_OR_RETURN(Old old, Find(expire.key, /*with_bytes=*/true));
    if (!old) return absl::OkStatus();
    if (expire.with_old_value) result_.value = old->bytes;

    const Deadline before = old->deadline;
    const Deadline after = Resolve(expire.expiry, old);
    const auto sooner = [](Deadline a, Deadline b) { return a && (!b || *a < *b); };
    const bool barred = (expire.if_permanent && before) || (expire.if_expiring && !before) ||
                        (expire.if_later && !sooner(before, after)) ||
                        (expire.if_sooner && !sooner(after, before));
    if (!barred) Write(expire.key, std::move(old->bytes), after);
    return absl::OkStatus();
  }

  absl::Status operator()(Increment& increment) {
    ABSL_ASSIGN_OR_RETURN(const Old old, Find(increment.key, /*with_bytes=*/true));
    const auto number = old ? ParseInteger(old->bytes) : 0;
    if (!number) return Refuse(Refusal::kNotAnInteger);
    if (__builtin_add_overflow(*number, increment.by, &result_.number)) {
      return Refuse(Refusal::kIntegerOverflow);
    }
    Write(increment.key, std::to_string(result_.number), DeadlineOf(old));
    return absl::OkStatus();
  }

  absl::Status operator()(IncrementFloat& increment) {
    ABSL_ASSIGN_OR_RETURN(const Old old, Find(increment.key, /*with_bytes=*/true));
    const auto number = old ? ParseFloat(old->bytes) : 0;
    if (!number) return Refuse(Refusal::kNotAFloat);
    if (!std::isfinite(*number + increment.by)) return Refuse(Refusal::kFloatOverflow);
    result_.value = FormatFloat(*number + increment.by);
    Write(increment.key, result_.value, DeadlineOf(old));
    return absl::OkStatus();
  }

  absl::Status operator()(Splice& splice) {
    ABSL_ASSIGN_OR_RETURN(Old old, Find(splice.key, /*with_bytes=*/true));
    std::string value = old ? std::move(old->bytes) : "";
    const int64_t offset = splice.offset.value_or(std::ssize(value));
    if (offset > kMaxValueBytes - std::ssize(splice.bytes)) return Refuse(Refusal::kValueTooLarge);
    value.resize(std::max(value.size(), offset + splice.bytes.size()));
    value.replace(offset, splice.bytes.size(), splice.bytes);
    result_.number = std::ssize(value);
    Write(splice.key, std::move(value), DeadlineOf(old));
    return absl::OkStatus();
  }

  absl::Status operator()(Copy& copy) {
    ABSL_ASSIGN_OR_RETURN(Old source, Find(copy.from, /*with_bytes=*/true));
    if (!source || copy.from == copy.to) return absl::OkStatus();
    if (!copy.replace) {
      ABSL_ASSIGN_OR_RETURN(const Old target, draft_.Find(copy.to, /*with_bytes=*/false));
      if (target) return absl::OkStatus();
    }
    Write(copy.to, std::move(source->bytes), source->deadline);
    if (copy.delete_source) draft_.Delete(std::move(copy.from));
    return absl::OkStatus();
  }

  absl::Status operator()(DeleteRange& del) {
    if (!del.range.empty() && mvcc::IsKey(del.range.begin)) {
      draft_.DeleteRange(mvcc::LockRange(del.range));
      draft_.DeleteRange(mvcc::HistoryRange(del.range));
    }
    draft_.DeleteRange(std::move(del.range));
    result_.applied = true;
    return absl::OkStatus();
  }

  absl::Status operator()(const Watch& watch) {
    ABSL_ASSIGN_OR_RETURN(const Old old, Find(watch.key, /*with_bytes=*/false));
    auto writes = watches_.CounterFor(watch.key.stored);
    result_.guard =
        std::make_unique<Guard>(watch.key, old.has_value(), *writes, writes, watches_.id());
    return absl::OkStatus();
  }

  absl::Status operator()(const Mark& mark) {
    auto writes = watches_.CounterFor(mark.key.stored);
    result_.guard = std::make_unique<Guard>(mark.key, false, *writes + watches_.range_deletes(),
                                            writes, watches_.id(), /*blind=*/true);
    return absl::OkStatus();
  }

  absl::Status operator()(const Lock& lock) {
    draft_.Put(LockOf(lock.key), lock.claim.Encode(), std::nullopt);
    return (*this)(Get{lock.key, lock.with_value});
  }

  // Its work is done before and after the request's other commands.
  absl::Status operator()(const Decide&) { return absl::OkStatus(); }

  absl::Status operator()(Unlock& unlock) {
    Key lock = LockOf(unlock.key);
    ABSL_ASSIGN_OR_RETURN(const Old held, draft_.Find(lock, /*with_bytes=*/true));
    if (!held) return absl::OkStatus();
    ABSL_ASSIGN_OR_RETURN(const Claim claim, Claim::Decode(held->bytes));
    if (claim.decision != unlock.decision) return absl::OkStatus();
    draft_.Delete(std::move(lock));
    if (unlock.changed && unlock.exists) {
      // Even if it has expired since the decision, as a feed may want its value.
      draft_.Add({storage::Effect::Kind::kPut, std::move(unlock.key.stored),
                  std::move(unlock.value), unlock.deadline});
      result_.applied = true;
    } else if (unlock.changed) {
      draft_.Delete(std::move(unlock.key));
    }
    return absl::OkStatus();
  }

  absl::Status operator()(const Versioned& versioned) {
    const mvcc::Command& step = *versioned.step;
    // The draft has all that the gate has reserved, unless that was in a write that failed.
    if (mvcc::IsReadOnly(step) && !gate_.Admit(step) && gate_.in_doubt()) return mvcc::InDoubt();
    const auto find = [&](std::string_view stored) -> absl::StatusOr<std::optional<std::string>> {
      Key key;
      key.stored = stored;
      ABSL_ASSIGN_OR_RETURN(Old old, draft_.Find(key, /*with_bytes=*/true));
      return old ? std::optional(std::move(old->bytes)) : std::nullopt;
    };
    const auto walk = [&](KeyRange& range, storage::Store::WalkVisitor visit, Direction) {
      return draft_.Walk(range, visit);
    };
    ABSL_ASSIGN_OR_RETURN(mvcc::Evaluation evaluation,
                          mvcc::Evaluate(step, {find, walk, draft_.store()}, gate_));
    for (storage::Effect& effect : evaluation.effects) draft_.Add(std::move(effect));
    result_.answer = std::make_unique<mvcc::Answer>(std::move(evaluation.answer));
    return absl::OkStatus();
  }

  absl::Status operator()(const RaiseFloor&) {
    draft_.RequireFloor();
    return absl::OkStatus();
  }

  absl::Status operator()(TakeStamps& take) {
    ABSL_ASSIGN_OR_RETURN(const Old old, Find(take.key, /*with_bytes=*/true));
    Stamp first = old ? Stamp(ByteReader(old->bytes).Read<uint64_t>()).Next(draft_.now())
                      : Stamp().Next(draft_.now() + Millis(1));
    if (Stamp(first.bits() + take.count - 1).time() != first.time()) {
      first = first.Next(first.time() + Millis(1));
    }
    result_.number = static_cast<int64_t>(first.bits()) + take.count - 1;
    std::string last;
    AppendBigEndian(last, result_.number);
    Write(take.key, std::move(last), std::nullopt);
    return absl::OkStatus();
  }

  absl::Status operator()(Ingest& ingest) {
    Key key = Receipt::KeyFor(ingest.range.begin);
    ABSL_ASSIGN_OR_RETURN(const Old old, draft_.Find(key, /*with_bytes=*/true));
    Receipt receipt = old ? Receipt::Decode(key.stored, old->bytes) : Receipt();
    if (receipt.run != ingest.run || receipt.range.begin != ingest.range.begin) {
      receipt = {ingest.run, ingest.range};
      draft_.AddTable(std::move(ingest));
      // The table is synced in every mode, so its receipt has to be.
      draft_.RequireFloor();
      Write(key, receipt.Encode(), draft_.now() + Receipt::kLifetime);
    }
    result_.value = std::move(receipt.range.end);
    return absl::OkStatus();
  }

  absl::Status operator()(const SetTerms& set) { return chronicle_.Run(set, draft_, result_); }
  absl::Status operator()(Ring& ring) { return chronicle_.Run(ring, draft_, result_); }

  absl::Status operator()(const Seal& seal) {
    gate_.NoteRead(seal.at);
    return chronicle_.Run(seal, draft_, result_);
  }

  absl::Status operator()(const Reap& reap) {
    gate_.NoteRead(reap.at);
    return chronicle_.Run(reap, draft_, result_);
  }

  absl::Status operator()(const Scan& scan) { return Walk(scan); }
  absl::Status operator()(const Count& count) { return Walk(count); }
  absl::Status operator()(const RandomKey& random) { return Walk(random); }
  absl::Status operator()(const Digest& digest) { return Walk(digest); }
  absl::Status operator()(const ReadChanges& read) { return Walk(read); }

 private:
  static bool NeedsOld(When when, Expiry expiry) {
    return when != When::kAlways || expiry.kind == Expiry::Kind::kKeep;
  }

  absl::StatusOr<Old> Find(const Key& key, bool with_bytes) {
    absl::StatusOr<Old> old = draft_.Find(key, with_bytes);
    result_.found = old.ok() && old->has_value();
    return old;
  }

  absl::Status Walk(const Command& command) {
    return ReadRange(command, std::bind_front(&Draft::Walk, &draft_), result_);
  }

  void Write(Key& key, std::string value, Deadline deadline) {
    draft_.Put(std::move(key), std::move(value), deadline);
    result_.applied = true;
  }

  absl::Status Refuse(Refusal refusal) {
    result_.refusal = refusal;
    return absl::OkStatus();
  }

  bool Overflows(Expiry expiry) const {
    return expiry.kind == Expiry::Kind::kAfter &&
           Millis(expiry.millis) > Time::max() - draft_.now();
  }

  Deadline Resolve(Expiry expiry, const Old& old) const {
    switch (expiry.kind) {
      case Expiry::Kind::kNever:
        return std::nullopt;
      case Expiry::Kind::kKeep:
        return DeadlineOf(old);
      case Expiry::Kind::kAfter:
        return draft_.now() + Millis(expiry.millis);
      case Expiry::Kind::kAt:
        return FromUnixMillis(expiry.millis);
    }
    std::unreachable();
  }

  Draft& draft_;
  WatchList& watches_;
  mvcc::ReadGate& gate_;
  Chronicle& chronicle_;
  Result& result_;
};

}  // namespace

absl::Status Evaluate(Command& command, Draft& draft, const Memory& memory, Result& result) {
  return std::visit(Evaluator(draft, memory, result), command);
}

void Conclude(Decide& decide, Draft& draft, Result& result) {
  draft.Borrow({});
  result.value = Decision{decide.expires, draft.now(), std::move(decide.loans)}.Encode();
  draft.Put(decide.key, result.value, std::nullopt);
}

}  // namespace ebbkv::kv
