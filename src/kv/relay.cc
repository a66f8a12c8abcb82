#include "kv/relay.h"

#include <algorithm>
#include <utility>

namespace ebbkv::kv {
namespace {

// A log admits all of a turn or none of it.
bool MustRunAgain(std::span<const Request> answered) {
  return IsMisrouted(answered.front().status) || std::ranges::all_of(answered, IsReadOnly);
}

}  // namespace

void Relay::Submit(std::span<Request> batch, Done done) {
  if (Gateway* successor = successor_) {
    successor->Submit(batch, std::move(done));
    return;
  }
  first_.Submit(batch, [this, batch, done = std::move(done)](size_t answered) mutable {
    Gateway* successor = successor_;
    if (successor != nullptr && MustRunAgain(batch.first(answered))) {
      successor->Submit(batch, std::move(done));
    } else {
      done(answered);
    }
  });
}

void Relay::Traverse(Traversal& traversal, Finished done) {
  if (Gateway* successor = successor_) {
    successor->Traverse(traversal, std::move(done));
    return;
  }
  first_.Traverse(traversal, [this, done = std::move(done)](const absl::Status& status) mutable {
    done(successor_ == nullptr ? status : absl::CancelledError("the node is in a cluster now"));
  });
}

}  // namespace ebbkv::kv
