#include "tikv/job.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "tikv/errors.h"

namespace ebbkv::tikv {
namespace {

// What an operation and each of its commands take in memory, beyond the request's bytes.
constexpr int64_t kOperationBytes = 2 * kKiB;
constexpr int64_t kCommandBytes = sizeof(kv::Command) + sizeof(kv::Result);

// Clients try again after a region error, and so ride out a restart or an election.
absl::Status AsClientsSee(const absl::Status& failure) {
  if (kv::IsLeaderless(failure) || kv::IsLocked(failure)) return NoLeader(failure.message());
  return absl::IsCancelled(failure) ? ServerIsBusy(failure.message()) : failure;
}

// The only guard is the keyspace's.
absl::Status KeyspaceDropped() {
  return absl::NotFoundError(
      "the keyspace has been dropped; connect to one that `ebbkv keyspace list` shows");
}

}  // namespace

absl::Status CheckCluster(const Store& store, const kvrpcpb::Context& context) {
  const uint64_t ours = store.placement.members.cluster();
  if (ours == 0) return Starting();
  if (context.cluster_id() == 0 || context.cluster_id() == ours) return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat("cluster id mismatch: this is cluster ", ours, ", not ", context.cluster_id(),
                   "; check the address, or restart the client if the data was replaced"));
}

absl::Status Job::Add(Operation operation) {
  const int64_t commands = std::ssize(operation.request.commands);
  if (!lease_.Grow(operation.request_bytes + kOperationBytes + commands * kCommandBytes)) {
    return ServerIsBusy();
  }
  // Under API V1, what clients take for one region can be several. Their batches are not atomic
  // across regions anyway.
  operation.request.divisible = true;
  requests_.push_back(std::move(operation.request));
  responders_.push_back({std::move(operation.respond), !operation.writes});
  reading_ = std::move(operation.reading);
  is_step_ = operation.errand != nullptr;
  if (is_step_) step_ = std::move(operation);
  return absl::OkStatus();
}

void Job::Advance(absl::AnyInvocable<void()> done) {
  began_ = std::chrono::steady_clock::now();
  if (is_step()) {
    // `done` may destroy the job before the errand returns.
    auto errand = std::move(step_.errand);
    errand(store_.transactions, [this, done = std::move(done)](const absl::Status& status) mutable {
      requests_[ended_++].status = EndStep(status);
      CountLatency();
      done();
    });
    return;
  }
  if (reading_ != nullptr) {
    reading_->Attach(stream_, lease_);
    store_.keys.Traverse(
        *reading_, [this, done = std::move(done)](const absl::Status& status) mutable {
          requests_[ended_++].status = status.ok() ? reading_->Finish() : AsClientsSee(status);
          CountLatency();
          done();
        });
    return;
  }
  store_.keys.Submit(std::span(requests_).subspan(ended_),
                     [this, done = std::move(done)](size_t answered) mutable {
                       for (; answered > 0; --answered) Respond(ended_++);
                       CountLatency();
                       done();
                     });
}

void Job::CountLatency() const {
  store_.counters.CountBatch(std::chrono::steady_clock::now() - began_);
}

void Job::Respond(size_t index) {
  kv::Request& request = requests_[index];
  auto& [respond, refusable] = responders_[index];
  if (request.status.ok() && respond != nullptr) {
    int64_t bytes = 0;
    for (const kv::Result& result : request.results) bytes += std::ssize(result.value);
    if (!refusable) {
      lease_.Force(bytes);
    } else if (!lease_.Grow(bytes)) {
      request.status = ServerIsBusy();
    }
    if (request.status.ok()) respond(request);
  }
  request.results.clear();
  request.status = AsClientsSee(request.status);
  if (absl::IsAborted(request.status) && !request.guards.empty()) {
    request.status = KeyspaceDropped();
  }
}

absl::Status Job::EndStep(const absl::Status& outcome) {
  if (absl::IsUnknown(outcome)) {
    // Every step can be sent again.
    return step_.decides ? Undetermined(outcome.message()) : NoLeader(outcome.message());
  }
  if (absl::IsAborted(outcome)) return KeyspaceDropped();
  if (!outcome.ok() || step_.response == nullptr) return AsClientsSee(outcome);
  const auto bytes = static_cast<int64_t>(step_.response->ByteSizeLong());
  if (!step_.writes) return lease_.Grow(bytes) ? absl::OkStatus() : ServerIsBusy();
  lease_.Force(bytes);
  return absl::OkStatus();
}

}  // namespace ebbkv::tikv
