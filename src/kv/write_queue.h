#pragma once

#include <deque>
#include <optional>
#include <span>
#include <vector>

#include "absl/synchronization/mutex.h"
#include "base/time_keeper.h"
#include "kv/chronicle.h"
#include "kv/command.h"
#include "kv/draft.h"
#include "kv/gateway.h"
#include "kv/lock_table.h"
#include "kv/log.h"
#include "kv/turnstile.h"
#include "kv/watch_list.h"
#include "mvcc/read_gate.h"
#include "storage/store.h"

namespace ebbkv::kv {

// Evaluates requests one after another into log entries, and answers them once those are
// committed. A batch whose first request meets a lock is parked, and the others pass it.
// Thread-safe. Callers bound the queue, by each having one batch in it at most.
class WriteQueue final : private Log::Proposer {
 public:
  // All six must outlive the queue.
  WriteQueue(const storage::Store& store, TimeKeeper& time, Log& log, LockTable& locks,
             mvcc::ReadGate& gate, Chronicle& chronicle)
      : store_(store), time_(time), log_(log), locks_(locks), gate_(gate), chronicle_(chronicle) {}

  // Answers at least the first of `requests`, which must not be empty, on the log's thread.
  void Add(std::span<Request> requests, Done done);
  // Gives the parked batches a turn, in which those end that have waited too long or are no longer
  // admitted.
  void ReviewParked();

 private:
  struct Batch {
    std::span<Request> requests;
    Done done;
  };

  std::optional<storage::Entry> Propose() override;
  void Settle(const absl::Status& outcome) override;

  // Chooses its stamp, and gives the number of batches that wait.
  size_t BeginTurn();
  bool IsFull(const Draft& draft, int fullness) const;
  // Empty if the next batch has to wait for another entry.
  std::optional<Batch> TakeWaiting(const Draft& draft);
  // Evaluates requests from the front until the draft is `fullness` times full, or parks the batch.
  void Serve(Batch batch, Draft& draft, int fullness);
  void ServeParked(Draft& draft);
  void NoteEffects(const Draft& draft, size_t first_effect);
  // Adds the size of the results to `reply_bytes`.
  absl::Status EvaluateRequest(Request& request, Draft& draft, int64_t& reply_bytes);
  absl::Status CheckSize(int64_t written, int64_t returned) const;
  absl::Status CheckGuards(const Request& request, Draft& draft) const;
  absl::Status CheckRoom(const Request& request, const Draft& draft, size_t first_effect);

  const storage::Store& store_;
  TimeKeeper& time_;
  Log& log_;
  LockTable& locks_;
  mvcc::ReadGate& gate_;
  Chronicle& chronicle_;

  absl::Mutex mutex_;
  std::deque<Batch> waiting_ ABSL_GUARDED_BY(mutex_);
  bool has_turn_ ABSL_GUARDED_BY(mutex_) = false;
  bool has_parked_ ABSL_GUARDED_BY(mutex_) = false;  // As of the last turn that has ended.
  bool review_due_ ABSL_GUARDED_BY(mutex_) = false;
  Stamp after_ ABSL_GUARDED_BY(mutex_);  // The highest that a request has had.

  // Used only during a turn.
  Stamp stamp_;
  Recorder* recorder_ = nullptr;
  std::vector<Batch> proposed_;
  std::vector<Batch> parked_;  // Oldest first.
  Turnstile turnstile_{locks_};
  std::optional<storage::Headroom> headroom_;
  WatchList watches_;
};

}  // namespace ebbkv::kv
