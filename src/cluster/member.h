#pragma once

#include <ebbkv_cluster.pb.h>

#include <atomic>
#include <future>
#include <memory>
#include <optional>

#include "absl/status/statusor.h"
#include "base/inbox.h"
#include "base/periodic_thread.h"
#include "base/thread_pool.h"
#include "cluster/host.h"
#include "kv/node.h"

namespace ebbkv::cluster {

// Runs a Host on real threads. Thread-safe.
class Member {
 public:
  // The node's store has to be in a cluster, and `was_alone` if it has only just founded that. All
  // three must outlive the member. `resolve` is as in Surroundings.
  static absl::StatusOr<std::unique_ptr<Member>> Open(kv::Node& node, Transport& transport,
                                                      Atlas& atlas, bool was_alone,
                                                      std::function<void(kv::Leftover)> resolve);
  // Every request must have been answered, which Host::Stop() sees to.
  ~Member();

  const Directory& directory() const { return host_->directory(); }
  // Does not wait. It drops the packet if the loop is too far behind.
  void Receive(pb::Packet packet);
  // Runs `task` on the loop, later.
  void WithHost(absl::AnyInvocable<void(Host&)> task);
  // The same, but it waits for the result. Not for the loop itself.
  auto AskHost(auto question) {
    std::packaged_task<decltype(question(*host_))(Host&)> task(std::move(question));
    auto answer = task.get_future();
    WithHost(std::move(task));
    return answer.get();
  }

 private:
  Member() = default;

  void RunBeforeRound(Inbox::Task tasks);
  void AdvanceSoon();
  void QueueTick();

  // Each thread feeds only those above it, so they can end from the last to the first.
  std::unique_ptr<Host> host_;
  bool advance_queued_ = false;  // Belongs to the loop.
  std::atomic<bool> tick_queued_ = false;
  std::atomic<int64_t> queued_bytes_ = 0;
  Inbox for_loop_{[this](Inbox::Task tasks) { RunBeforeRound(std::move(tasks)); }};
  Inbox for_readers_{[this](Inbox::Task reads) { readers_.Run(std::move(reads)); }};
  ThreadPool loop_{"ebbkv-raft", 1};
  kv::ScanThreads scan_threads_;
  ThreadPool readers_{"ebbkv-read", 4};
  ThreadPool movers_{"ebbkv-move", 3};
  std::optional<PeriodicThread> ticker_;
};

}  // namespace ebbkv::cluster
