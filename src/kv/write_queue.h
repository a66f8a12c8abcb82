#pragma once

#include <deque>
#include <span>
#include <vector>

#include "absl/synchronization/mutex.h"
#include "base/time_keeper.h"
#include "kv/command.h"
#include "kv/draft.h"
#include "kv/gateway.h"
#include "kv/log.h"
#include "kv/watch_list.h"
#include "storage/store.h"

namespace ebbkv::kv {

// Evaluates requests one after another into log entries, and answers them once those are
// committed. Thread-safe. Callers bound the queue, by each having one batch in it at most.
class WriteQueue final : private Log::Proposer {
 public:
  // All three must outlive the queue.
  WriteQueue(const storage::Store& store, TimeKeeper& time, Log& log)
      : store_(store), time_(time), log_(log) {}

  // Answers at least the first of `requests`, which must not be empty, on the log's thread.
  void Add(std::span<Request> requests, Done done);

 private:
  struct Batch {
    std::span<Request> requests;
    Done done;
  };

  std::optional<storage::Entry> Propose() override;
  void Settle(const absl::Status& outcome) override;

  size_t CountWaiting();
  Batch TakeWaiting();
  // Adds the size of the results to `reply_bytes`.
  absl::Status EvaluateRequest(Request& request, Draft& draft, int64_t& reply_bytes);
  absl::Status CheckGuards(const Request& request, Draft& draft) const;
  absl::Status CheckRoom(const Draft& draft, size_t first_effect);

  const storage::Store& store_;
  TimeKeeper& time_;
  Log& log_;

  absl::Mutex mutex_;
  std::deque<Batch> waiting_ ABSL_GUARDED_BY(mutex_);
  bool has_turn_ ABSL_GUARDED_BY(mutex_) = false;

  // Used only during a turn.
  std::vector<Batch> proposed_;
  std::optional<storage::Headroom> headroom_;
  WatchList watches_;
};

}  // namespace ebbkv::kv
