#include "coordinator/transactions.h"

#include "absl/functional/overload.h"
#include "coordinator/atomic_read.h"
#include "coordinator/atomic_write.h"
#include "coordinator/spanning.h"
#include "coordinator/unlocking.h"
#include "kv/footprint.h"

namespace ebbkv::coordinator {
namespace {

constexpr size_t kMaxResolving = 1024;

template <typename... Kinds>
bool OpensWith(const kv::Request& request) {
  return ((kv::Opening<Kinds>(request) != nullptr) || ...);
}

absl::Status CheckSpanning(const kv::Request& request) {
  if (OpensWith<kv::Lock, kv::Decide, kv::Ingest, kv::Digest, kv::Versioned, kv::SetTerms, kv::Seal,
                kv::Ring, kv::Reap, kv::ReadChanges>(request)) {
    return absl::FailedPreconditionError("the region has split");  // Its sender groups anew.
  }
  const auto can_lock =
      absl::Overload{[](std::string_view key) { return kv::Keyspace::CanLock(key); },
                     [](const KeyRange&) { return false; }};
  if (kv::AllTouched(request, can_lock)) return absl::OkStatus();
  return absl::InvalidArgumentError(
      "a transaction that spans regions has to name its keys, so nothing was done; run KEYS, SCAN, "
      "DBSIZE, RANDOMKEY, FLUSHDB and FLUSHALL outside MULTI");
}

}  // namespace

void Transactions::Answer(kv::Request& request, absl::AnyInvocable<void()> done) {
  if (request.divisible) {
    AnswerInParts(workshop_.gateway(), workshop_.atlas(), request, std::move(done));
    return;
  }
  request.results.clear();
  request.status = CheckSpanning(request);
  if (!request.status.ok()) {
    done();
  } else if (kv::IsReadOnly(request)) {
    TryAtomicRead(workshop_, request,
                  [this, &request, done = std::move(done)](bool answered) mutable {
                    if (answered) {
                      done();
                    } else {
                      AnswerUnderLocks(workshop_, request, std::move(done));
                    }
                  });
  } else {
    AnswerUnderLocks(workshop_, request, std::move(done));
  }
}

Transactions::Name Transactions::NameOf(const kv::Leftover& leftover) {
  return {leftover.claim.decision.stored,
          leftover.locked.empty() ? "" : leftover.locked.front().stored};
}

void Transactions::Resolve(kv::Leftover leftover) {
  const kv::Claim claim = leftover.claim;
  {
    const absl::MutexLock lock(mutex_);
    if (resolving_.size() >= kMaxResolving || !resolving_.insert(NameOf(leftover)).second) return;
    std::vector<kv::Leftover>& sharers = inquiring_[claim.decision.stored];
    sharers.push_back(std::move(leftover));
    if (sharers.size() > 1) return;
  }
  Inquire(workshop_, claim,
          [this, key = claim.decision.stored](const auto& decision) { OnInquired(key, decision); });
}

void Transactions::OnInquired(const std::string& key,
                              const absl::StatusOr<kv::Decision>& decision) {
  absl::ReleasableMutexLock lock(mutex_);
  const std::vector<kv::Leftover> sharers = std::move(inquiring_.extract(key).mapped());
  lock.Release();
  for (const kv::Leftover& leftover : sharers) {
    auto forget = [this, name = NameOf(leftover)](const absl::Status&) {
      const absl::MutexLock relock(mutex_);
      resolving_.erase(name);
    };
    if (decision.ok()) {
      ClearAway(workshop_, leftover, *decision, std::move(forget));
    } else {
      forget(decision.status());
    }
  }
}

}  // namespace ebbkv::coordinator
