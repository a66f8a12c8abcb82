#include "kv/write_queue.h"

#include <algorithm>
#include <utility>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "base/units.h"
#include "kv/evaluate.h"

namespace ebbkv::kv {
namespace {

// A batch gets no further answer past this size.
constexpr int64_t kFullReplyBytes = 4 * kMiB;

// A full entry takes no further request, so that those in it do not wait long.
bool IsFull(const Draft& draft) {
  return draft.bytes() >= 4 * kMiB || draft.read_cost() >= 64 * kMiB;
}

int64_t SizeOf(const Result& result) {
  size_t bytes = result.value.size();
  for (const Row& row : result.rows) bytes += sizeof row + row.key.size() + row.value.size();
  return static_cast<int64_t>(bytes);
}

}  // namespace

void WriteQueue::Add(std::span<Request> requests, Done done) {
  absl::ReleasableMutexLock lock(mutex_);
  waiting_.push_back({requests, std::move(done)});
  if (std::exchange(has_turn_, true)) return;
  lock.Release();
  log_.RequestTurn(*this);
}

size_t WriteQueue::CountWaiting() {
  const absl::MutexLock lock(mutex_);
  return waiting_.size();
}

WriteQueue::Batch WriteQueue::TakeWaiting() {
  const absl::MutexLock lock(mutex_);
  Batch batch = std::move(waiting_.front());
  waiting_.pop_front();
  return batch;
}

std::optional<storage::Entry> WriteQueue::Propose() {
  // Batches that arrive from here on wait for the next turn, and its later time. Otherwise one
  // could find a key alive whose deadline had passed before it was even sent.
  size_t batches = CountWaiting();
  const Stamp stamp = log_.last_stamp().Next(time_.Now());
  Draft draft(store_, {stamp.time(), log_.floor()});
  headroom_.reset();

  for (; batches > 0 && !IsFull(draft); --batches) {
    Batch& batch = proposed_.emplace_back(TakeWaiting());
    size_t answered = 0;
    int64_t reply_bytes = 0;
    while (answered < batch.requests.size() && reply_bytes < kFullReplyBytes && !IsFull(draft)) {
      Request& request = batch.requests[answered++];
      const size_t first_effect = draft.effects().size();
      request.status = EvaluateRequest(request, draft, reply_bytes);
      if (!request.status.ok()) {
        request.results.clear();
        draft.Truncate(first_effect);
      }
      for (size_t i = first_effect; i < draft.effects().size(); ++i) {
        const storage::Effect& effect = draft.effects()[i];
        // A guard notices a range delete by its key being gone.
        if (effect.kind != storage::Effect::Kind::kDeleteRange) watches_.NoteWrite(effect.key);
      }
    }
    batch.requests = batch.requests.first(answered);
  }
  if (draft.effects().empty() && !draft.requires_floor()) return std::nullopt;
  return std::move(draft).Finish(stamp);
}

absl::Status WriteQueue::EvaluateRequest(Request& request, Draft& draft, int64_t& reply_bytes) {
  request.now = draft.now();
  ABSL_RETURN_IF_ERROR(log_.Admit(request));
  draft.LimitReading();
  for (const Command& command : request.commands) ABSL_RETURN_IF_ERROR(CheckLimits(command));
  ABSL_RETURN_IF_ERROR(CheckGuards(request, draft));

  const size_t first_effect = draft.effects().size();
  const int64_t written_before = draft.bytes();
  const int64_t returned_before = reply_bytes;
  request.results.clear();
  for (Command& command : request.commands) {
    Result& result = request.results.emplace_back();
    ABSL_RETURN_IF_ERROR(Evaluate(command, draft, watches_, result));
    reply_bytes += SizeOf(result);
    if (std::max(draft.bytes() - written_before, reply_bytes - returned_before) >
        kMaxTransferBytes) {
      return absl::InvalidArgumentError(
          absl::StrCat("the request would write or return over the limit of ",
                       FormatBytes(kMaxTransferBytes), "; split it up"));
    }
    if (draft.bytes() - written_before > log_.max_write_bytes()) {
      return absl::InvalidArgumentError(
          absl::StrCat("the request would write over a cluster's limit of ",
                       FormatBytes(log_.max_write_bytes()), "; split it up"));
    }
  }
  return CheckRoom(draft, first_effect);
}

absl::Status WriteQueue::CheckGuards(const Request& request, Draft& draft) const {
  for (const Guard& guard : request.guards) {
    ABSL_ASSIGN_OR_RETURN(const auto value, draft.Find(guard.key, /*with_bytes=*/false));
    const bool written = guard.writes != nullptr &&
                         (guard.list != watches_.id() || *guard.writes != guard.writes_seen);
    if (written || value.has_value() != guard.existed) {
      return absl::AbortedError("a watched key has changed");
    }
  }
  return absl::OkStatus();
}

absl::Status WriteQueue::CheckRoom(const Draft& draft, size_t first_effect) {
  const auto& effects = draft.effects();
  if (first_effect == effects.size()) return absl::OkStatus();
  if (!headroom_) headroom_ = store_.MeasureHeadroom();
  const bool grows =
      std::any_of(effects.begin() + static_cast<ptrdiff_t>(first_effect), effects.end(),
                  [](const auto& effect) { return effect.kind == storage::Effect::Kind::kPut; });
  const int64_t room = grows ? headroom_->for_growth : headroom_->for_removal;
  return draft.bytes() <= room ? absl::OkStatus() : headroom_->Refusal();
}

void WriteQueue::Settle(const absl::Status& outcome) {
  std::vector<Batch> settled = std::exchange(proposed_, {});
  absl::ReleasableMutexLock lock(mutex_);
  const bool wants_turn = has_turn_ = !waiting_.empty();
  lock.Release();
  if (wants_turn) log_.RequestTurn(*this);

  // The queue may be destroyed as soon as the last batch is done.
  for (Batch& batch : settled) {
    for (Request& request : batch.requests) {
      // One that failed by itself may have been moved from, and must not be sent again.
      const bool rests_on_turn = request.status.ok() || absl::IsAborted(request.status);
      const bool has_keys = !request.commands.empty() || !request.guards.empty();
      if (!outcome.ok() && rests_on_turn && has_keys) request.status = outcome;
    }
    batch.done(batch.requests.size());
  }
}

}  // namespace ebbkv::kv
