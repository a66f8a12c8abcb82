#pragma once

#include <atomic>
#include <span>

#include "base/thread_pool.h"
#include "base/time_keeper.h"
#include "kv/chronicle.h"
#include "kv/command.h"
#include "kv/gateway.h"
#include "kv/lock_table.h"
#include "kv/log.h"
#include "kv/moment.h"
#include "kv/traversal.h"
#include "kv/write_queue.h"
#include "storage/store.h"

namespace ebbkv::kv {

// The threads that range reads run on. Brief ones have their own, so as not to queue behind a
// count.
struct ScanThreads {
  ThreadPool brief{"ebbkv-scan", 2};
  ThreadPool lengthy{"ebbkv-longscan", 2};
};

// Serves requests for the keys of one log, linearizably. Thread-safe.
//
// Reads are served from the store, unless they meet a key that is locked, or has expired by the
// clock but not yet by the floor. Those, and all writes, go through the log.
class Region final : public Gateway {
 public:
  // More would keep the caller's thread from its other clients for too long, so a batch with more
  // goes through the log, where writes wait for it.
  static constexpr size_t kMaxPointReads = 1024;

  // All four must outlive the region.
  Region(const storage::Store& store, TimeKeeper& time, Log& log, ScanThreads& scan_threads,
         size_t max_point_reads = kMaxPointReads)
      : store_(store),
        time_(time),
        log_(log),
        scan_threads_(scan_threads),
        max_point_reads_(max_point_reads),
        writes_(store, time, log, locks_, gate_, chronicle_) {}

  void Submit(std::span<Request> batch, Done done) override;
  void Traverse(Traversal& traversal, Finished done) override;

  // How many requests at the front of `batch` Submit() might answer from the store alone. If none,
  // all that it answers goes through the log.
  static size_t CountPlainReads(std::span<const Request> batch);

  // Only a region of a cluster has any, and has to load them before it serves.
  LockTable& locks() { return locks_; }
  const LockTable& locks() const { return locks_; }
  void ReviewParked() { writes_.ReviewParked(); }

  // A region that has clients' keys has to load it before it serves.
  Chronicle& chronicle() { return chronicle_; }
  const Chronicle& chronicle() const { return chronicle_; }

  // Makes range reads, running and future, end with Cancelled.
  void CancelScans() { scans_canceled_ = true; }

 private:
  // False, with nothing answered, if the requests have to go through the log.
  bool TryPointReads(std::span<Request> requests);
  void StartRangeRead(Request& request, Done done);
  // Judges deadlines at `request.now`. False if the floor has to rise to that first.
  bool TryRangeRead(Request& request);
  // These two are for a Versioned that only reads.
  void StartSnapshotRead(Request& request, Done done);
  void ReadSnapshot(Request& request);
  void QueueStep(ThreadPool& threads, Traversal& traversal, Time now, Finished done);
  // Stops short of a key that has expired by `moment` but not yet by the floor.
  absl::Status Step(Traversal& traversal, KeyRange& range, Moment& moment);
  // As Store::Walk(), but it waits for a locked key, and fails with Cancelled after CancelScans().
  absl::Status Walk(KeyRange& range, storage::Store::WalkVisitor visit, Direction direction);
  absl::Status VisitWhenFree(const std::string& key, storage::Store::WalkVisitor visit);
  void RaiseFloorThen(Finished next);

  const storage::Store& store_;
  TimeKeeper& time_;
  const Log& log_;
  ScanThreads& scan_threads_;
  const size_t max_point_reads_;
  LockTable locks_;
  mvcc::ReadGate gate_;
  Chronicle chronicle_;
  WriteQueue writes_;
  std::atomic<bool> scans_canceled_ = false;
};

}  // namespace ebbkv::kv
