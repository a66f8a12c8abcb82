#pragma once

#include <ebbkv_cluster.pb.h>

#include <atomic>
#include <memory>
#include <vector>

#include "absl/status/statusor.h"
#include "base/periodic_thread.h"
#include "base/thread_pool.h"
#include "cluster/host.h"
#include "storage/reclaimer.h"

namespace ebbkv::cluster {

// Runs a Host, and the reclaimer of its store, on real threads. Thread-safe.
class Member final : private Executor {
 public:
  // The store has to be in a cluster. All three must outlive the member.
  static absl::StatusOr<std::unique_ptr<Member>> Open(storage::Store& store, const Options& options,
                                                      Transport& transport);
  // Every request must have been answered, which Host::Stop() sees to.
  ~Member() override;

  const Directory& directory() const { return host_->directory(); }
  // Does not wait. It drops the packet if the loop is too far behind.
  void Receive(pb::Packet packet);
  // Runs `task` on the loop, later.
  void WithHost(absl::AnyInvocable<void(Host&)> task);

 private:
  Member(storage::Store& store, const Options& options);

  void Run(absl::AnyInvocable<void()> task) override;
  void AdvanceSoon();
  void StartUpkeep();

  // Each thread feeds only those above it, so they can end from the last to the first.
  std::unique_ptr<Host> host_;
  storage::Reclaimer reclaimer_;
  bool advance_queued_ = false;  // Belongs to the loop.
  std::atomic<bool> tick_queued_ = false;
  std::atomic<int64_t> queued_bytes_ = 0;
  ThreadPool loop_{"ebbkv-raft", 1};
  kv::ScanThreads scan_threads_;
  ThreadPool readers_{"ebbkv-read", 4};
  ThreadPool movers_{"ebbkv-move", 3};
  std::vector<std::unique_ptr<PeriodicThread>> upkeep_;
};

}  // namespace ebbkv::cluster
