#include "tikv/outbox.h"

#include <utility>

namespace ebbkv::tikv {
namespace {

// A larger response has a message to itself. This is what gRPC's clients accept by default.
constexpr int64_t kMaxSharedMessageBytes = 4 * kMiB;
// What a response takes in memory, beyond its bytes.
constexpr int64_t kResponseOverheadBytes = 128;

}  // namespace

void Outbox::Add(uint64_t id, tikvpb::BatchCommandsResponse::Response response) {
  const int64_t bytes = static_cast<int64_t>(response.ByteSizeLong()) + kResponseOverheadBytes;
  if (messages_.empty() || messages_.back().bytes + bytes > kMaxSharedMessageBytes) {
    messages_.emplace_back(budget_);
  }
  Message& last = messages_.back();
  last.content.add_request_ids(id);
  *last.content.add_responses() = std::move(response);
  last.bytes += bytes;
  bytes_ += bytes;
}

void Outbox::Take(tikvpb::BatchCommandsResponse& next) {
  Message& oldest = messages_.front();
  next.Swap(&oldest.content);
  sending_.TakeOver(oldest.lease);
  bytes_ -= oldest.bytes;
  messages_.pop_front();
}

void Outbox::Clear() {
  messages_.clear();
  bytes_ = 0;
}

}  // namespace ebbkv::tikv
