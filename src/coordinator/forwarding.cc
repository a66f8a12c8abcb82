#include "coordinator/forwarding.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "base/units.h"
#include "cluster/tenure.h"
#include "coordinator/codec.h"

namespace ebbkv::coordinator {
namespace {

constexpr int64_t kFullCallBytes = 4 * kMiB;
constexpr int64_t kMaxRequestBytes = 2 * cluster::kMaxWriteBytes;

// A guard that another node keeps has no list, and its token in place of a count.
uint64_t TokenOf(const kv::Guard& guard) { return guard.list == 0 ? *guard.writes : 0; }

void HoldToken(Peers& peers, NodeId node, uint64_t token, kv::Guard& guard) {
  const auto release = [&peers, node](const uint64_t* held) {
    peers.Release(node, *std::unique_ptr<const uint64_t>(held));
  };
  guard.writes = std::shared_ptr<const uint64_t>(new uint64_t(token), release);
}

size_t TakeAnswers(Peers& peers, NodeId node, pb::Reply& reply, std::span<kv::Request> sent) {
  if (reply.elsewhere()) return 0;
  if (const absl::Status status = StatusOf(reply); !status.ok()) {
    for (kv::Request& request : sent) request.status = status;
    return sent.size();
  }
  const auto hold = [&](uint64_t token, kv::Guard& guard) { HoldToken(peers, node, token, guard); };
  const int answered = std::min(reply.answers_size(), static_cast<int>(sent.size()));
  for (int i = 0; i < answered; ++i) DecodeAnswer(*reply.mutable_answers(i), hold, sent[i]);
  return answered;
}

}  // namespace

void Forward(Peers& peers, NodeId node, std::span<kv::Request> batch, kv::Done done) {
  pb::Call call;
  size_t count = 0;
  for (int64_t bytes = 0; count < batch.size() && bytes < kFullCallBytes; ++count) {
    pb::Fields fields;
    EncodeRequest(batch[count], TokenOf, fields);
    const auto size = static_cast<int64_t>(fields.ByteSizeLong());
    if (size > kMaxRequestBytes) break;
    bytes += size;
    *call.mutable_batch()->add_requests() = std::move(fields);
  }
  if (count == 0) {
    batch.front().status = absl::InvalidArgumentError(
        absl::StrCat("the request is over the limit of ", FormatBytes(kMaxRequestBytes),
                     " for passing it to another node; split it up"));
    done(1);
    return;
  }
  peers.Ask(node, std::move(call),
            [&peers, node, sent = batch.first(count), done = std::move(done)](
                pb::Reply reply) mutable { done(TakeAnswers(peers, node, reply, sent)); });
}

}  // namespace ebbkv::coordinator
