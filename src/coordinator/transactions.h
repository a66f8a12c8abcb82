#pragma once

#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/functional/any_invocable.h"
#include "absl/synchronization/mutex.h"
#include "coordinator/workshop.h"
#include "kv/lock_table.h"

namespace ebbkv::coordinator {

// Answers the requests whose keys are in several regions, and clears away what other nodes have
// left of theirs. It has no thread or timer. Thread-safe.
class Transactions {
 public:
  // All three must outlive it. `gateway` gives back to Answer() what spans regions.
  Transactions(kv::Gateway& gateway, const cluster::Atlas& atlas, TimeKeeper& time, uint64_t seed)
      : workshop_(gateway, atlas, time, seed) {}

  // Atomically, unless it is divisible. `request` has to stay until `done` is called.
  void Answer(kv::Request& request, absl::AnyInvocable<void()> done);
  // Tries once, unless it is at that already or has too many under way.
  void Resolve(kv::Leftover leftover);

  // Waits for the work that goes on after an answer. The gateway has to be failing it by now.
  void Drain() { workshop_.AwaitIdle(); }

 private:
  // The decision, and the first of the locked keys.
  using Name = std::pair<std::string, std::string>;

  static Name NameOf(const kv::Leftover& leftover);
  void OnInquired(const std::string& key, const absl::StatusOr<kv::Decision>& decision);

  Workshop workshop_;
  absl::Mutex mutex_;
  absl::flat_hash_set<Name> resolving_ ABSL_GUARDED_BY(mutex_);
  // By decision. It can be large, so the regions that wait for one share a reading of it.
  absl::flat_hash_map<std::string, std::vector<kv::Leftover>> inquiring_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace ebbkv::coordinator
