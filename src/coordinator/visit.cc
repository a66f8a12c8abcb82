#include "coordinator/visit.h"

#include <utility>

#include "absl/status/status_macros.h"
#include "coordinator/wire.h"

namespace ebbkv::coordinator {
namespace {

// NOLINTNEXTLINE(misc-multiple-inheritance): the second only gives pointers to it.
class Visit final : public Wire, public std::enable_shared_from_this<Visit> {
 public:
  Visit(Office& office, rpc::Stream& stream) : Wire(stream, kGiB), office_(office) {}

 private:
  absl::Status OnFrame(pb::Frame& frame) override {
    if (visitor_ == 0) {
      ABSL_RETURN_IF_ERROR(office_.Greet(frame.hello()));
      visitor_ = frame.hello().from();
      pb::Frame::Hello hello = office_.HelloTo(visitor_);
      Send(0, [&](pb::Frame& out) { *out.mutable_hello() = std::move(hello); });
    }
    for (pb::Packet& packet : *frame.mutable_packets()) {
      ABSL_RETURN_IF_ERROR(office_.Receive(visitor_, std::move(packet)));
    }
    for (pb::Call& call : *frame.mutable_calls()) {
      const uint64_t id = call.id();
      office_.Answer(std::move(call), watches_, [self = shared_from_this(), id](pb::Reply reply) {
        self->SendReply(id, std::move(reply));
      });
    }
    for (const uint64_t token : frame.released_watches()) watches_->Release(token);
    return absl::OkStatus();
  }

  void SendReply(uint64_t id, pb::Reply reply) {
    reply.set_id(id);
    const auto add = [&](pb::Frame& frame) { *frame.add_replies() = std::move(reply); };
    // The caller would otherwise wait for ever.
    if (!Send(static_cast<int64_t>(reply.ByteSizeLong()), add)) Close();
  }

  Office& office_;
  NodeId visitor_ = 0;
  const std::shared_ptr<WatchTable> watches_ = std::make_shared<WatchTable>();
};

}  // namespace

std::shared_ptr<rpc::Handler> NewVisit(Office& office, rpc::Stream& stream) {
  return std::make_shared<Visit>(office, stream);
}

}  // namespace ebbkv::coordinator
