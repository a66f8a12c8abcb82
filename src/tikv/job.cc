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
  return absl::OkStatus();
}

void Job::Advance(absl::AnyInvocable<void()> done) {
  began_ = std::chrono::steady_clock::now();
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
  // The only guard is the keyspace's.
  if (absl::IsAborted(request.status) && !request.guards.empty()) {
    request.status = absl::NotFoundError(
        "the keyspace has been dropped; connect to one that `ebbkv keyspace list` shows");
  }
}

}  // namespace ebbkv::tikv
