#include <tikvpb.pb.h>

#include <map>

#include "absl/strings/str_format.h"
#include "absl/synchronization/mutex.h"
#include "support/grpc_test.h"

// The store when its memory runs out, a client stops reading, or the node is stopping.
namespace ebbkv {
namespace {

using Batch = tikvpb::BatchCommandsRequest;
using Replies = tikvpb::BatchCommandsResponse;
using testing::HasSubstr;

// One call, from a client that sends one message and reads replies only when it is told to.
class SlowCall final : public rpc::Stream {
 public:
  SlowCall(const rpc::Router& router, const std::string& method, const rpc::Message& request)
      : handler_(router.Open("/tikvpb.Tikv/" + method, *this)) {
    handler_->Start();
    EXPECT_TRUE(std::exchange(wanted_, nullptr)->ParseFromString(request.SerializeAsString()));
    handler_->OnRead(absl::OkStatus());
  }

  // Waits for the next message, and leaves it under way.
  template <typename Message>
  Message Peek() {
    const absl::MutexLock lock(mutex_, absl::Condition(&writing_));
    Message message;
    EXPECT_TRUE(message.ParseFromString(written_));
    return message;
  }

  // Reads `count` responses of a batch, by id, and ends the call.
  std::map<uint64_t, Replies::Response> Drain(size_t count) {
    std::map<uint64_t, Replies::Response> responses;
    while (responses.size() < count) {
      const auto replies = Peek<Replies>();
      largest_message = std::max(largest_message, replies.ByteSizeLong());
      for (int i = 0; i < replies.responses_size(); ++i) {
        responses[replies.request_ids(i)] = replies.responses(i);
      }
      Set(writing_, false);
      handler_->OnWritten(true);
    }
    {
      const absl::MutexLock lock(mutex_, absl::Condition(&reading_again_));
    }
    handler_->OnRead(absl::OutOfRangeError(""));
    EXPECT_OK(AwaitEnd());
    return responses;
  }

  absl::Status AwaitEnd() {
    const absl::MutexLock lock(mutex_, absl::Condition(&finished_));
    return status_;
  }

  size_t largest_message = 0;

 private:
  std::string_view authority() const override { return "localhost"; }
  bool canceled() const override { return false; }
  void Read(rpc::Message& into) override {
    if (std::exchange(has_read_, true)) {
      Set(reading_again_, true);
    } else {
      wanted_ = &into;
    }
  }
  void Write(const rpc::Message& message) override {
    written_ = message.SerializeAsString();
    Set(writing_, true);
  }
  void Finish(const absl::Status& status) override {
    status_ = status;
    Set(finished_, true);
  }
  void Cancel() override { ADD_FAILURE() << "the store cancels no call"; }
  void FinishWith(const rpc::Message& last) override { Write(last); }

  void Set(bool& flag, bool value) {
    const absl::MutexLock lock(mutex_);
    flag = value;
  }

  absl::Mutex mutex_;
  bool has_read_ = false;
  bool reading_again_ = false;
  bool writing_ = false;
  bool finished_ = false;
  rpc::Message* wanted_ = nullptr;
  std::string written_;
  absl::Status status_;
  std::shared_ptr<rpc::Handler> handler_;
};

class PressureTest : public GrpcTest {
 protected:
  PressureTest() { budget_bytes = 16 * kMiB; }

  template <typename Request>
  Request Addressed() {
    const placement::Route route = *served().placement->regions.Locate("");
    Request request;
    kvrpcpb::Context& context = *request.mutable_context();
    context.set_region_id(route.region_id);
    context.mutable_region_epoch()->set_conf_ver(1);
    context.mutable_region_epoch()->set_version(route.version);
    context.mutable_peer()->set_id(route.leader.id);
    context.mutable_peer()->set_store_id(route.leader.store_id);
    return request;
  }

  // Of keys that Load() has written.
  kvrpcpb::RawBatchGetRequest BatchGet(int keys) {
    auto request = Addressed<kvrpcpb::RawBatchGetRequest>();
    for (int i = 0; i < keys; ++i) request.add_keys(absl::StrFormat("k%07d", i));
    return request;
  }

  kvrpcpb::RawScanRequest Scan() {
    auto request = Addressed<kvrpcpb::RawScanRequest>();
    request.set_limit(100);
    return request;
  }

  static Batch::Request& Append(Batch& batch) {
    batch.add_request_ids(batch.requests_size());
    return *batch.add_requests();
  }

  SlowCall Call(const std::string& method, const rpc::Message& request) {
    return {served().router, method, request};
  }

  kvrpcpb::RawBatchGetResponse Fetch(int keys) {
    return Call("RawBatchGet", BatchGet(keys)).Peek<kvrpcpb::RawBatchGetResponse>();
  }
};

TEST_F(PressureTest, UnreadRepliesRefuseLargeReadsUntilTheyAreRead) {
  Load("k", 20, kMiB / 2);
  Batch batch;
  *Append(batch).mutable_rawbatchget() = BatchGet(20);
  SlowCall stalled = Call("BatchCommands", batch);
  stalled.Peek<Replies>();

  EXPECT_TRUE(Fetch(8).region_error().has_server_is_busy());
  EXPECT_TRUE(absl::IsUnavailable(Call("RawScan", Scan()).AwaitEnd()));
  EXPECT_EQ(Fetch(1).pairs_size(), 1);

  EXPECT_EQ(stalled.Drain(1)[0].rawbatchget().pairs_size(), 20);
  EXPECT_EQ(Fetch(20).pairs_size(), 20);
}

TEST_F(PressureTest, AUnaryReplyCountsUntilItsCallIsOver) {
  Load("k", 20, kMiB / 2);
  {
    SlowCall stalled = Call("RawBatchGet", BatchGet(20));
    EXPECT_EQ(stalled.Peek<kvrpcpb::RawBatchGetResponse>().pairs_size(), 20);
    EXPECT_TRUE(Fetch(8).region_error().has_server_is_busy());
  }
  EXPECT_EQ(Fetch(8).pairs_size(), 8);
}

TEST_F(PressureTest, RepliesThatPileUpGoOutInMessagesOfBoundedSize) {
  Load("k", 1, kMiB);
  Batch batch;
  for (int i = 0; i < 10; ++i) *Append(batch).mutable_rawbatchget() = BatchGet(1);
  SlowCall call = Call("BatchCommands", batch);
  for (const auto& [id, response] : call.Drain(10)) {
    EXPECT_EQ(response.rawbatchget().pairs_size(), 1) << id;
  }
  EXPECT_LE(call.largest_message, 4 * kMiB);
}

TEST_F(PressureTest, AMessageWithTooManyCommandsIsRefusedWhole) {
  Batch batch;
  auto put = Addressed<kvrpcpb::RawPutRequest>();
  put.set_key("k");
  for (int i = 0; i <= 16'384; ++i) *Append(batch).mutable_rawput() = put;
  EXPECT_THAT(Call("BatchCommands", batch).AwaitEnd().message(), HasSubstr("limit of 16384"));
  EXPECT_EQ(Run("EXISTS k"), "0");
}

TEST_F(PressureTest, AStoppingNodeTellsScansToTryAgain) {
  Batch batch;
  *Append(batch).mutable_rawscan() = Scan();
  node().region().CancelScans();
  EXPECT_TRUE(
      Call("BatchCommands", batch).Drain(1)[0].rawscan().region_error().has_server_is_busy());
  EXPECT_TRUE(absl::IsUnavailable(Call("RawScan", Scan()).AwaitEnd()));
}

TEST_F(PressureTest, ALongBatchGetFindsJustTheLiveKeys) {
  Load("k", 1000, 10, {}, 0, 2);
  const int live = std::stoi(Run("DBSIZE"));
  ASSERT_EQ(Run("PEXPIRE k0000000 5\nSET k0000001x other"), "1\nOK");
  clock.Advance(5ms);
  const auto response = Fetch(3000);
  ASSERT_EQ(response.pairs_size(), live - 1);
  EXPECT_EQ(response.pairs(0).key(), "k0000002");
  EXPECT_EQ(response.pairs(0).value().size(), 10);
}

}  // namespace
}  // namespace ebbkv
