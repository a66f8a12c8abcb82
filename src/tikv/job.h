#pragma once

#include <chrono>
#include <memory>
#include <vector>

#include "absl/functional/any_invocable.h"
#include "absl/status/status_macros.h"
#include "tikv/operation.h"
#include "tikv/routes.h"

namespace ebbkv::tikv {

// InvalidArgument, for the gRPC status, if the request is meant for another cluster.
absl::Status CheckCluster(const Store& store, const kvrpcpb::Context& context);

// Counts a request, checks it, and turns it into an operation.
template <typename Request, typename Response>
Planned Admit(Store& store, Method method, Request& request, Response& response,
              Scope::Check check = Scope::Check::kStrict) {
  store.counters.Count(method);
  Scope::Family family = IsTransactional(method) ? Scope::kTransactions : "";
  if constexpr (requires { request.cf(); }) family = request.cf();
  const size_t bytes = request.ByteSizeLong();
  ABSL_ASSIGN_OR_RETURN(Scope scope,
                        Scope::Enter(store.placement, request.context(), family, check));
  Planned operation = Plan(scope, request, response);
  if (operation.ok()) operation->request_bytes = static_cast<int64_t>(bytes);
  return operation;
}

// Operations that are submitted together. Not thread-safe.
class Job {
 public:
  // `store` must outlive the job, and `stream` its work.
  Job(Store& store, const rpc::Stream& stream)
      : store_(store), stream_(stream), lease_(store.budget) {}

  // A reading or an errand needs a job to itself. A region error if the node is too busy.
  absl::Status Add(Operation operation);

  // Ends one or more operations, in order, and then calls `done`, on any thread and perhaps before
  // returning. `done` may destroy the job.
  void Advance(absl::AnyInvocable<void()> done);

  bool is_step() const { return is_step_; }
  size_t size() const { return requests_.size(); }
  size_t ended() const { return ended_; }
  // Of an operation that has ended. If it is OK, the response is complete.
  const absl::Status& status(size_t index) const { return requests_[index].status; }

  // Covers the requests, and the responses of those that have ended.
  Budget::Lease& lease() { return lease_; }

 private:
  struct Responder {
    absl::AnyInvocable<void(kv::Request&)> respond;
    bool refusable;  // It has changed nothing.
  };

  void CountLatency() const;
  void Respond(size_t index);
  absl::Status EndStep(const absl::Status& outcome);

  Store& store_;
  const rpc::Stream& stream_;
  Budget::Lease lease_;
  std::vector<kv::Request> requests_;
  std::vector<Responder> responders_;
  std::unique_ptr<Reading> reading_;
  Operation step_;
  bool is_step_ = false;
  size_t ended_ = 0;
  std::chrono::steady_clock::time_point began_;  // The last Advance().
};

}  // namespace ebbkv::tikv
