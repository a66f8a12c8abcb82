#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <span>
#include <utility>

#include "absl/functional/any_invocable.h"
#include "absl/synchronization/mutex.h"
#include "base/time_keeper.h"
#include "cluster/atlas.h"
#include "kv/gateway.h"

namespace ebbkv::coordinator {

// What the steps of a node's requests across regions share. Thread-safe.
class Workshop {
 public:
  // All three must outlive it. `seed` has to differ between nodes, and between starts.
  Workshop(kv::Gateway& gateway, const cluster::Atlas& atlas, TimeKeeper& time, uint64_t seed)
      : gateway_(gateway), atlas_(atlas), time_(time), last_id_(seed) {}

  kv::Gateway& gateway() const { return gateway_; }
  const cluster::Atlas& atlas() const { return atlas_; }
  TimeKeeper& time() const { return time_; }
  uint64_t NewId() { return ++last_id_; }

  // As kv::Gateway::Submit().
  void Submit(std::span<kv::Request> batch, kv::Done done) {
    Count(1);
    gateway_.Submit(batch, [this, done = std::move(done)](size_t answered) mutable {
      done(answered);
      Count(-1);
    });
  }

  // The same for one request, which `then` gets back with its answer.
  void Send(kv::Request request, absl::AnyInvocable<void(kv::Request&)> then) {
    auto kept = std::make_unique<kv::Request>(std::move(request));
    const std::span batch(kept.get(), 1);
    Submit(batch,
           [kept = std::move(kept), then = std::move(then)](size_t) mutable { then(*kept); });
  }

  // Waits until all that was submitted has been answered.
  void AwaitIdle() {
    const auto is_idle = [this]() ABSL_SHARED_LOCKS_REQUIRED(mutex_) { return under_way_ == 0; };
    const absl::MutexLock lock(mutex_, absl::Condition(&is_idle));
  }

 private:
  void Count(int change) {
    const absl::MutexLock lock(mutex_);
    under_way_ += change;
  }

  kv::Gateway& gateway_;
  const cluster::Atlas& atlas_;
  TimeKeeper& time_;
  std::atomic<uint64_t> last_id_;
  absl::Mutex mutex_;
  int64_t under_way_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace ebbkv::coordinator
