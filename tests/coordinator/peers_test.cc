// One node calls another over gRPC, and the test decides when that one answers.

#include "coordinator/peers.h"

#include <future>
#include <thread>

#include "coordinator/visit.h"
#include "coordinator/wire.h"
#include "rpc/server.h"
#include "support/basics.h"

namespace ebbkv::coordinator {
namespace {

// Stands for both nodes, and keeps the first call.
class MuteOffice final : public Office {
 public:
  pb::Frame::Hello HelloTo(NodeId /*node*/) const override {
    pb::Frame::Hello hello;
    hello.set_from(1);
    return hello;
  }
  absl::Status Greet(const pb::Frame::Hello& /*hello*/) override { return absl::OkStatus(); }
  absl::Status Receive(NodeId /*from*/, pb::Packet /*packet*/) override { return absl::OkStatus(); }
  void Answer(pb::Call /*call*/, std::shared_ptr<WatchTable> /*watches*/,
              Respond respond) override {
    called.set_value(std::move(respond));
  }
  void OnRefused(NodeId /*by*/, const std::string& /*address*/,
                 const absl::Status& /*why*/) override {}

  std::promise<Respond> called;
};

class PeersTest : public testing::Test {
 protected:
  static constexpr NodeId kOther = 2;

  PeersTest() {
    routes.Add(kTalkPath, [this](rpc::Stream& stream) { return NewVisit(office, stream); });
    other = ValueOrDie(rpc::Server::Start({.address = {"127.0.0.1", 0}}, routes));
    members.NoteAddress(kOther, other->address().ToString());
  }
  ~PeersTest() override { peers.Stop(); }

  // Returns once the call is with the other node, and that has been silent for over a second.
  std::future<pb::Reply> CallAndHearNothing() {
    auto reply = std::async(std::launch::async, [this] {
      pb::Reply last = Elsewhere();
      for (; last.elsewhere(); std::this_thread::sleep_for(kRetryPause)) {
        members.Hear(kOther);
        last = peers.AskAndWait(kOther, {});
      }
      return last;
    });
    peers.Tick();
    respond = office.called.get_future().get();
    while (members.SilentFor(kOther) <= 1s) std::this_thread::sleep_for(kRetryPause);
    return reply;
  }

  void Tick(int times) {
    for (; times > 0; --times) peers.Tick();
  }

  absl::StatusCode AnswerNow(std::future<pb::Reply>& reply) {
    respond({});
    return StatusOf(reply.get()).code();
  }

  MuteOffice office;
  rpc::Router routes;
  std::unique_ptr<rpc::Server> other;
  placement::Members members{1};
  cluster::Atlas atlas;
  Peers peers{office, members, atlas, {}};
  Respond respond;
};

TEST_F(PeersTest, ANodeThatWasPausedStillTakesItsAnswer) {
  std::future<pb::Reply> reply = CallAndHearNothing();
  Tick(5);
  EXPECT_EQ(AnswerNow(reply), absl::StatusCode::kOk);
}

TEST_F(PeersTest, ACallIsGivenUpWhenItsNodeStaysSilent) {
  std::future<pb::Reply> reply = CallAndHearNothing();
  Tick(6);
  EXPECT_EQ(AnswerNow(reply), absl::StatusCode::kUnknown);
}

TEST_F(PeersTest, SeparateSilencesDoNotAddUp) {
  std::future<pb::Reply> reply = CallAndHearNothing();
  Tick(1);
  do {
    members.Hear(kOther);
    Tick(1);
  } while (!members.IsUp(kOther));
  while (members.IsUp(kOther)) std::this_thread::sleep_for(kRetryPause);
  Tick(5);
  EXPECT_EQ(AnswerNow(reply), absl::StatusCode::kOk);
}

}  // namespace
}  // namespace ebbkv::coordinator
