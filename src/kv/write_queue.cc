#include "kv/write_queue.h"

#include <algorithm>
#include <utility>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "base/cork.h"
#include "base/units.h"
#include "kv/evaluate.h"

namespace ebbkv::kv {
namespace {

// A batch gets no further answer past this size.
constexpr int64_t kFullReplyBytes = 4 * kMiB;

// A table applies before all effects of its entry.
bool NeedsNextEntry(const Request& request, const Draft& draft) {
  return Opening<Ingest>(request) != nullptr && !draft.effects().empty();
}

std::optional<Time> NotBefore(const Request& request) {
  if (const auto* lock = Opening<Lock>(request)) return lock->not_before;
  if (const auto* decide = Opening<Decide>(request)) return decide->not_before;
  if (const auto* unlock = Opening<Unlock>(request)) return unlock->not_before;
  return std::nullopt;
}

// A full disk still takes deletes across regions, the rest of what has been decided, and what
// keeps feeds moving, since that is how their history goes.
bool Grows(const Request& request, const std::deque<storage::Effect>& effects,
           size_t first_effect) {
  if (const mvcc::Command* step = StepOf(request)) return mvcc::MayGrow(*step);
  static const Key safe_point = SafePointKey();
  static const Key feeds = FeedKey("");
  const auto is_growth = [](const storage::Effect& effect) {
    return effect.kind == storage::Effect::Kind::kPut && !Keyspace::IsLock(effect.key) &&
           !Keyspace::IsDecision(effect.key) && effect.key != safe_point.stored &&
           !effect.key.starts_with(feeds.stored);
  };
  const auto foretells_growth = [](const Command& command) {
    const auto* lock = std::get_if<Lock>(&command);
    return lock != nullptr && lock->may_grow;
  };
  return Opening<Unlock>(request) == nullptr && Opening<SetTerms>(request) == nullptr &&
         Opening<Reap>(request) == nullptr &&
         (std::any_of(effects.begin() + static_cast<ptrdiff_t>(first_effect), effects.end(),
                      is_growth) ||
          std::ranges::any_of(request.commands, foretells_growth));
}

// The sender of a transaction's step has to tell by the code whether it may have been made.
absl::Status AsSeenBy(const Request& request, const absl::Status& outcome) {
  const bool is_doubtful = StepOf(request) != nullptr && !IsMisrouted(outcome);
  return is_doubtful ? absl::UnknownError(outcome.message()) : outcome;
}

int64_t SizeOf(const Result& result) {
  size_t bytes = result.value.size();
  for (const Row& row : result.rows) bytes += sizeof row + row.key.size() + row.value.size();
  if (result.answer != nullptr) {
    for (const mvcc::Row& row : result.answer->rows) bytes += row.key.size() + row.value.size();
  }
  return static_cast<int64_t>(bytes);
}

}  // namespace

void WriteQueue::Add(std::span<Request> requests, Done done) {
  Stamp after;
  for (const Request& request : requests) {
    if (const auto not_before = NotBefore(request)) time_.AdvanceTo(*not_before);
    after = std::max(after, request.after);
  }
  absl::ReleasableMutexLock lock(mutex_);
  after_ = std::max(after_, after);
  waiting_.push_back({requests, std::move(done)});
  if (std::exchange(has_turn_, true)) return;
  lock.Release();
  log_.RequestTurn(*this);
}

void WriteQueue::ReviewParked() {
  absl::ReleasableMutexLock lock(mutex_);
  review_due_ = true;
  if (!has_parked_ || std::exchange(has_turn_, true)) return;
  lock.Release();
  log_.RequestTurn(*this);
}

size_t WriteQueue::BeginTurn() {
  const absl::MutexLock lock(mutex_);
  review_due_ = false;
  stamp_ = std::max(log_.last_stamp(), after_).Next(time_.Now());
  return waiting_.size();
}

// A full entry takes no further request, so that those in it do not wait long. After a table, none
// would see it.
bool WriteQueue::IsFull(const Draft& draft, int fullness) const {
  return draft.table() || std::max(draft.bytes(), recorder_->bytes()) >= 4 * kMiB * fullness ||
         draft.read_cost() >= 64 * kMiB * fullness;
}

std::optional<WriteQueue::Batch> WriteQueue::TakeWaiting(const Draft& draft) {
  const absl::MutexLock lock(mutex_);
  if (IsFull(draft, 1) || NeedsNextEntry(waiting_.front().requests.front(), draft)) {
    return std::nullopt;
  }
  Batch batch = std::move(waiting_.front());
  waiting_.pop_front();
  return batch;
}

std::optional<storage::Entry> WriteQueue::Propose() {
  // Batches that arrive from here on wait for the next turn, and its later time. Otherwise one
  // could find a key alive whose deadline had passed before it was even sent.
  size_t batches = BeginTurn();
  Draft draft(store_, {stamp_.time(), log_.floor(), chronicle_.held_at()});
  Recorder recorder = chronicle_.BeginEntry(draft, stamp_);
  recorder_ = &recorder;
  headroom_.reset();

  for (; batches > 0; --batches) {
    std::optional<Batch> batch = TakeWaiting(draft);
    if (!batch) break;
    Serve(*std::move(batch), draft, 1);
  }
  // Last, so that a key can be let go and locked again in one entry.
  if (!parked_.empty()) ServeParked(draft);
  chronicle_.EndEntry(*std::exchange(recorder_, nullptr));
  if (draft.effects().empty() && !draft.requires_floor()) return std::nullopt;
  return std::move(draft).Finish(stamp_);
}

void WriteQueue::ServeParked(Draft& draft) {
  // They have room of their own, or a busy region would never get to them.
  constexpr int kFullness = 2;
  turnstile_.Reset();
  for (Batch& batch : std::exchange(parked_, {})) {
    if (IsFull(draft, kFullness)) {
      parked_.push_back(std::move(batch));
      ReviewParked();
    } else {
      Serve(std::move(batch), draft, kFullness);
    }
  }
}

void WriteQueue::Serve(Batch batch, Draft& draft, int fullness) {
  size_t answered = 0;
  int64_t reply_bytes = 0;
  for (Request& request : batch.requests) {
    if (reply_bytes >= kFullReplyBytes || IsFull(draft, fullness) ||
        NeedsNextEntry(request, draft)) {
      break;
    }
    request.now = Opening<Get>(request) != nullptr ? draft.judged_at() : draft.now();
    request.stamp = stamp_;
    request.status = log_.Admit(request);
    const auto verdict =
        request.status.ok() ? turnstile_.Judge(request, draft.now()) : Turnstile::Verdict::kGo;
    if (verdict == Turnstile::Verdict::kWait) {
      if (answered == 0) turnstile_.Enlist(request);
      break;
    }
    if (verdict == Turnstile::Verdict::kRefuse) request.status = Locked();

    const size_t first_effect = draft.effects().size();
    const int64_t bytes_before = draft.bytes();
    if (request.status.ok()) request.status = EvaluateRequest(request, draft, reply_bytes);
    draft.Borrow({});
    if (request.status.ok()) {
      const int64_t room = log_.max_write_bytes() - (draft.bytes() - bytes_before);
      request.status = recorder_->Note(request, first_effect, room);
    }
    if (request.status.ok()) {
      NoteEffects(draft, first_effect);
    } else {
      request.results.clear();
      draft.Truncate(first_effect);
    }
    ++answered;
  }
  if (answered > 0) batch.requests = batch.requests.first(answered);
  (answered > 0 ? proposed_ : parked_).push_back(std::move(batch));
}

void WriteQueue::NoteEffects(const Draft& draft, size_t first_effect) {
  if (draft.table()) watches_.NoteWrites(draft.table()->range);
  for (size_t i = first_effect; i < draft.effects().size(); ++i) {
    const storage::Effect& effect = draft.effects()[i];
    if (effect.kind == storage::Effect::Kind::kDeleteRange) {
      watches_.NoteRangeDelete();
    } else {
      watches_.NoteWrite(effect.key);
      locks_.Note(effect, draft.now());
      chronicle_.Note(effect);
    }
  }
}

absl::Status WriteQueue::EvaluateRequest(Request& request, Draft& draft, int64_t& reply_bytes) {
  draft.LimitReading();
  for (const Command& command : request.commands) ABSL_RETURN_IF_ERROR(CheckLimits(command));
  Decide* decide =
      request.commands.empty() ? nullptr : std::get_if<Decide>(request.commands.data());
  if (decide != nullptr) draft.Borrow(decide->loans);
  ABSL_RETURN_IF_ERROR(CheckGuards(request, draft));

  const size_t first_effect = draft.effects().size();
  const int64_t written_before = draft.bytes();
  const int64_t returned_before = reply_bytes;
  const auto check_size = [&] {
    return CheckSize(draft.bytes() + draft.loaned_bytes() - written_before,
                     reply_bytes - returned_before);
  };
  request.results.clear();
  for (Command& command : request.commands) {
    Result& result = request.results.emplace_back();
    ABSL_RETURN_IF_ERROR(Evaluate(command, draft, {watches_, gate_, chronicle_}, result));
    reply_bytes += SizeOf(result);
    ABSL_RETURN_IF_ERROR(check_size());
  }
  if (decide != nullptr) {
    Conclude(*decide, draft, request.results.front());
    reply_bytes += SizeOf(request.results.front());
    ABSL_RETURN_IF_ERROR(check_size());
  }
  return CheckRoom(request, draft, first_effect);
}

absl::Status WriteQueue::CheckSize(int64_t written, int64_t returned) const {
  if (std::max(written, returned) > kMaxTransferBytes) {
    return absl::InvalidArgumentError(
        absl::StrCat("the request would write or return over the limit of ",
                     FormatBytes(kMaxTransferBytes), "; split it up"));
  }
  if (written <= log_.max_write_bytes()) return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat("the request would write over a cluster's limit of ",
                   FormatBytes(log_.max_write_bytes()), "; split it up"));
}

absl::Status WriteQueue::CheckGuards(const Request& request, Draft& draft) const {
  for (const Guard& guard : request.guards) {
    // A guard that reads its key notices a range delete by the key being gone.
    const uint64_t unread = guard.blind ? watches_.range_deletes() : 0;
    bool holds = guard.writes == nullptr ||
                 (guard.list == watches_.id() && *guard.writes + unread == guard.writes_seen);
    if (holds && !guard.blind) {
      ABSL_ASSIGN_OR_RETURN(const auto value, draft.Find(guard.key, /*with_bytes=*/false));
      holds = value.has_value() == guard.existed;
    }
    if (!holds) return absl::AbortedError("a watched key has changed");
  }
  return absl::OkStatus();
}

absl::Status WriteQueue::CheckRoom(const Request& request, const Draft& draft,
                                   size_t first_effect) {
  const auto& effects = draft.effects();
  if (first_effect == effects.size()) return absl::OkStatus();
  if (!headroom_) headroom_ = store_.MeasureHeadroom();
  const bool grows = Grows(request, effects, first_effect);
  const int64_t room = grows ? headroom_->for_growth : headroom_->for_removal;
  return draft.bytes() <= room ? absl::OkStatus() : headroom_->Refusal();
}

void WriteQueue::Settle(const absl::Status& outcome) {
  std::vector<Batch> settled = std::exchange(proposed_, {});
  if (outcome.ok()) locks_.Settle();
  chronicle_.Settle(outcome.ok());
  gate_.Settle(outcome.ok() && store_.failure().ok());
  absl::ReleasableMutexLock lock(mutex_);
  has_parked_ = !parked_.empty();
  const bool wants_turn = has_turn_ = !waiting_.empty() || (has_parked_ && review_due_);
  lock.Release();
  if (wants_turn) log_.RequestTurn(*this);

  // The queue may be destroyed as soon as the last batch is done.
  const Cork cork;
  for (Batch& batch : settled) {
    for (Request& request : batch.requests) {
      // One that failed by itself may have been moved from, and must not be sent again.
      const bool rests_on_turn = request.status.ok() || absl::IsAborted(request.status);
      const bool has_keys = !request.commands.empty() || !request.guards.empty();
      if (!outcome.ok() && rests_on_turn && has_keys) request.status = AsSeenBy(request, outcome);
    }
    batch.done(batch.requests.size());
  }
}

}  // namespace ebbkv::kv
