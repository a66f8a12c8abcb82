#pragma once

#include <atomic>
#include <functional>
#include <string>

#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "base/thread_pool.h"
#include "coordinator/calls.h"
#include "txn/waits.h"

namespace ebbkv::coordinator {

// Hands inquiries to the layer above, on threads that nothing else waits for. Thread-safe.
class Desk {
 public:
  using Clerk = std::function<absl::StatusOr<std::string>(const pb::Inquiry&)>;

  // Without a clerk, inquiries are refused. It waits for those that the last one is answering.
  void SetClerk(Clerk clerk);
  // It shows `waits` to other nodes, until it is given others or none.
  void SetWaits(const txn::Waits* waits);
  // Does not wait.
  void Answer(const pb::Inquiry& inquiry, Respond respond);

 private:
  pb::Reply Ask(const pb::Inquiry& inquiry) const;
  pb::Reply ListWaits() const;

  mutable absl::Mutex mutex_;
  Clerk clerk_ ABSL_GUARDED_BY(mutex_);
  mutable absl::Mutex waits_mutex_;  // Apart, since a clerk can take seconds.
  const txn::Waits* waits_ ABSL_GUARDED_BY(waits_mutex_) = nullptr;
  std::atomic<int> waiting_ = 0;
  ThreadPool threads_{"ebbkv-inquiry", 3};
};

}  // namespace ebbkv::coordinator
