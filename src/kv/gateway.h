#pragma once

#include <span>

#include "absl/functional/any_invocable.h"
#include "absl/status/status.h"
#include "absl/synchronization/notification.h"
#include "kv/command.h"
#include "kv/traversal.h"

namespace ebbkv::kv {

// Told how many requests, from the front of a batch, have been answered.
using Done = absl::AnyInvocable<void(size_t answered)>;
using Finished = absl::AnyInvocable<void(const absl::Status&)>;

// Submits one request, to anything that has a Submit() like a gateway's, and waits for it.
void CallOn(auto& server, Request& request) {
  absl::Notification answered;
  server.Submit({&request, 1}, [&](size_t) { answered.Notify(); });
  answered.WaitForNotification();
}

// Takes requests to their keys, on this node or another. Thread-safe.
class Gateway {
 public:
  virtual ~Gateway() = default;

  // Answers one or more requests from the front of `batch`, and then calls `done`, on any thread
  // and perhaps before returning. Submit the rest again when there is room for their replies.
  // Those in one region run in order. Never waits for a sync, a write stall, a scan or a node.
  // The gateway and `batch`, which must not be empty, have to stay until `done` is called.
  virtual void Submit(std::span<Request> batch, Done done) = 0;

  // Carries `traversal` out on other threads, taking turns with other readers, and then calls
  // `done`. The gateway and `traversal` have to stay until then.
  virtual void Traverse(Traversal& traversal, Finished done) = 0;

  void Call(Request& request) { CallOn(*this, request); }
};

}  // namespace ebbkv::kv
