#include "rpc/channel.h"

#include <grpcpp/create_channel.h>
#include <grpcpp/generic/generic_stub_callback.h>

#include <atomic>

#include "absl/synchronization/notification.h"
#include "rpc/library.h"
#include "rpc/messages.h"

namespace ebbkv::rpc {
namespace {

std::shared_ptr<grpc::ChannelCredentials> ClientCredentials(const tls::Files& files) {
  if (!files.in_use()) return grpc::InsecureChannelCredentials();
  return grpc::SslCredentials({ReadPem(files.ca), ReadPem(files.key), ReadPem(files.cert)});
}

// Joins a call to its handler, and deletes itself when the call is over.
class ClientReactor final : public grpc::ClientBidiReactor<grpc::ByteBuffer, grpc::ByteBuffer>,
                            public Stream {
 public:
  void Begin(const std::shared_ptr<grpc::Channel>& channel, const std::string& path,
             absl::FunctionRef<std::shared_ptr<Handler>(Stream&)> make) {
    grpc::GenericStubCallback(channel).PrepareBidiStreamingCall(&context_, path, {}, this);
    AddHold();
    handler_ = make(*this);
    handler_->Start();
    StartCall();
  }

  std::string_view authority() const override { return ""; }
  bool canceled() const override { return ended_by_server_; }

  void Read(Message& into) override {
    read_into_ = &into;
    StartRead(&input_);
  }
  void Write(const Message& message) override { StartWrite(Encode(message, output_)); }
  void FinishWith(const Message& last) override {
    StartWriteLast(Encode(last, output_), {});
    RemoveHold();
  }
  void Finish(const absl::Status& /*status*/) override {
    Cancel();
    RemoveHold();
  }
  // It would take the place of the server's status.
  void Cancel() override {
    if (!ended_by_server_) context_.TryCancel();
  }

 private:
  void OnReadDone(bool received) override {
    ended_by_server_ = !received;
    handler_->OnRead(Decode(received, input_, *read_into_));
  }
  void OnWriteDone(bool sent) override {
    output_.Clear();
    handler_->OnWritten(sent);
  }
  void OnDone(const grpc::Status& status) override {
    handler_->OnEnded(FromGrpc(status));
    delete this;
  }

  grpc::ClientContext context_;
  std::shared_ptr<Handler> handler_;
  Message* read_into_ = nullptr;
  grpc::ByteBuffer input_;
  grpc::ByteBuffer output_;
  std::atomic<bool> ended_by_server_ = false;
};

}  // namespace

Channel::Channel(const std::string& host_port, const tls::Files& tls, Use use) {
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(-1);
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  // A node that restarts is back long before the default of up to two minutes.
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, use == Use::kByClient ? 1000 : 250);
  if (use == Use::kBetweenNodes) {
    arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, 2000);
    arguments.SetInt(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, 5000);
    arguments.SetInt("grpc.http2.ping_timeout_ms", 5000);
    arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
    arguments.SetInt(GRPC_ARG_MIN_RECONNECT_BACKOFF_MS, 3000);  // The time that an attempt gets.
    arguments.SetInt(GRPC_ARG_DNS_MIN_TIME_BETWEEN_RESOLUTIONS_MS, 1000);
    arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
    arguments.SetInt(GRPC_ARG_ENABLE_CHANNELZ, 0);
  }
  channel_ = grpc::CreateCustomChannel("dns:///" + host_port, ClientCredentials(tls), arguments);
}

bool Channel::Connect(std::chrono::milliseconds timeout) const {
  const auto deadline = std::chrono::system_clock::now() + timeout;
  while (true) {
    const grpc_connectivity_state state = channel_->GetState(/*try_to_connect=*/true);
    if (state == GRPC_CHANNEL_READY) return true;
    if (state == GRPC_CHANNEL_TRANSIENT_FAILURE || !channel_->WaitForStateChange(state, deadline)) {
      return false;
    }
  }
}

absl::Status Channel::Call(const std::string& path, const Message& request, Message& response,
                           std::chrono::milliseconds timeout) const {
  grpc::ClientContext context;
  context.set_deadline(std::chrono::system_clock::now() + timeout);
  absl::Status outcome;
  absl::Notification answered;
  grpc::TemplatedGenericStubCallback<Message, Message>(channel_).UnaryCall(
      &context, path, {}, &request, &response, [&](const grpc::Status& status) {
        outcome = FromGrpc(status);
        answered.Notify();
      });
  answered.WaitForNotification();
  return outcome;
}

void Channel::Open(const std::string& path,
                   absl::FunctionRef<std::shared_ptr<Handler>(Stream&)> make) const {
  (new ClientReactor)->Begin(channel_, path, make);
}

}  // namespace ebbkv::rpc
