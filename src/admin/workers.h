#pragma once

#include <atomic>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/status_macros.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "base/thread_pool.h"
#include "kv/command.h"
#include "rpc/router.h"

namespace ebbkv::admin {

template <typename Response>
absl::Status Assign(absl::StatusOr<Response> answer, Response& out) {
  ABSL_ASSIGN_OR_RETURN(out, std::move(answer));
  return absl::OkStatus();
}

// Threads for gRPC methods that wait, as gRPC's own must not. They must outlive the router.
class Workers {
 public:
  // Past `max_calls` under way, a call fails with `busy`.
  Workers(const char* name, int threads, int max_calls, absl::Status busy)
      : max_calls_(max_calls), busy_(std::move(busy)), threads_(name, threads) {}

  // `answer` takes the request and the response, and gives a status.
  template <typename Request, typename Response>
  void Add(rpc::Router& router, std::string_view method, auto answer) {
    const auto serve = [this, answer](rpc::Call<Request, Response>& call) {
      if (++calls_ > max_calls_) {
        --calls_;
        call.Reply(busy_);
        return;
      }
      threads_.Run([this, answer, &call] {
        const absl::Status status = call.stream().canceled()
                                        ? absl::CancelledError("the client has gone")
                                        : answer(call.request, call.response);
        --calls_;
        // To the tools, these two codes are a node that did not answer.
        const bool is_passing = kv::IsLeaderless(status) || kv::IsLocked(status);
        call.Reply(is_passing ? absl::AbortedError(status.message()) : status);
      });
    };
    router.Add<Request, Response>(absl::StrCat("/ebbkv.v1.", method), rpc::Arity::kUnary, serve);
  }

 private:
  const int max_calls_;
  const absl::Status busy_;
  std::atomic<int> calls_ = 0;
  ThreadPool threads_;
};

}  // namespace ebbkv::admin
