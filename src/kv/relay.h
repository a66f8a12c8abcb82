#pragma once

#include <atomic>
#include <span>

#include "kv/gateway.h"

namespace ebbkv::kv {

// Passes requests to one gateway and, from some moment on, to its successor. Thread-safe.
class Relay final : public Gateway {
 public:
  // Each gateway must stay for as long as it is given requests.
  explicit Relay(Gateway& first) : first_(first) {}

  // From then on the first may refuse requests as misrouted, and its reads may be wrong. Those that
  // are under way there go to the successor instead, except traversals, which end as Cancelled.
  void SwitchTo(Gateway& successor) { successor_ = &successor; }

  void Submit(std::span<Request> batch, Done done) override;
  void Traverse(Traversal& traversal, Finished done) override;

 private:
  Gateway& first_;
  std::atomic<Gateway*> successor_ = nullptr;
};

}  // namespace ebbkv::kv
