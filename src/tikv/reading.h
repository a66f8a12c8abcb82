#pragma once

#include <span>
#include <vector>

#include "absl/status/status.h"
#include "kv/traversal.h"
#include "rpc/stream.h"
#include "tikv/budget.h"

namespace ebbkv::tikv {

// A request that walks ranges one after another, and builds its response on the way.
class Reading : public kv::Traversal {
 public:
  explicit Reading(std::vector<KeyRange> ranges, Direction direction = Direction::kForward)
      : Traversal(direction), ranges_(std::move(ranges)) {}

  // Call this first. The reading stops if the client goes. Both have to stay until Finish().
  void Attach(const rpc::Stream& stream, Budget::Lease& lease);

  KeyRange* NextRange() final;
  // Completes the response, unless the reading has failed.
  absl::Status Finish();

 protected:
  // What is left of the range being walked, and those after it.
  std::span<const KeyRange> remaining() const { return std::span(ranges_).subspan(current_); }
  // Takes memory for the response. If that is over a limit, the reading fails and this is false.
  bool Reserve(int64_t bytes);
  int64_t reserved() const { return reserved_; }

 private:
  // These are asked before each step.
  virtual bool WantsMoreOfRange() { return true; }
  virtual bool WantsAnotherStep() { return true; }

  virtual void Complete() {}

  std::vector<KeyRange> ranges_;
  size_t current_ = 0;
  const rpc::Stream* stream_ = nullptr;
  Budget::Lease* lease_ = nullptr;
  int64_t reserved_ = 0;
  absl::Status failure_;
};

}  // namespace ebbkv::tikv
