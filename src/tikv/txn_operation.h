#pragma once

#include <algorithm>
#include <chrono>
#include <string>
#include <utility>
#include <vector>

#include "tikv/errors.h"
#include "tikv/operation.h"
#include "tikv/txn_errors.h"

// What the plans of TxnKV's requests share.
namespace ebbkv::tikv {

// The keys of `mvcc` for those of a request.
absl::StatusOr<std::vector<std::string>> TxnKeys(
    Scope& scope, const google::protobuf::RepeatedPtrField<std::string>& keys);

// To clients, a lock with a TTL of 0 is none. The longest keeps sums of times from overflowing.
inline Millis LockTtl(uint64_t millis) {
  return Millis(std::clamp<uint64_t>(millis, 1, Millis(std::chrono::years(100)).count()));
}

// Sends a step. Unless that fails, it puts any faults in `response`, and calls `fill` with the
// reply.
template <typename Response>
Operation SendStep(mvcc::Command step, txn::Terms terms, Response& response, auto fill) {
  Operation operation{.writes = !mvcc::IsReadOnly(step), .decides = mvcc::Decides(step)};
  operation.errand = [step = std::move(step), terms = std::move(terms), &response, fill](
                         txn::Service& service, kv::Finished done) mutable {
    auto replied = [attempt = Attempt::Of(step), &response, fill,
                    done = std::move(done)](absl::StatusOr<txn::Reply> reply) mutable {
      if (reply.ok()) {
        for (const mvcc::Fault& fault : reply->faults) {
          Describe(fault, *reply, attempt, NewKeyError(response));
        }
        fill(*reply);
      }
      done(reply.status());
    };
    service.Send(std::move(step), std::move(terms), std::move(replied));
  };
  operation.response = &response;
  return operation;
}

template <typename Response>
Operation SendStep(mvcc::Command step, Response& response) {
  return SendStep(std::move(step), {}, response, [](const txn::Reply&) {});
}

}  // namespace ebbkv::tikv
