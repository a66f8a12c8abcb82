#include "rpc/channel.h"

#include <grpcpp/create_channel.h>
#include <grpcpp/generic/generic_stub_callback.h>
#include <grpcpp/impl/proto_utils.h>

#include "absl/synchronization/notification.h"
#include "rpc/library.h"

namespace ebbkv::rpc {
namespace {

std::shared_ptr<grpc::ChannelCredentials> Credentials(const tls::Files& files) {
  if (!files.in_use()) return grpc::InsecureChannelCredentials();
  return grpc::SslCredentials({ReadPem(files.ca), ReadPem(files.key), ReadPem(files.cert)});
}

}  // namespace

Channel::Channel(const std::string& host_port, const tls::Files& tls) {
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(-1);
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  // A node that restarts is back long before the default of up to two minutes.
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 1000);
  channel_ = grpc::CreateCustomChannel("dns:///" + host_port, Credentials(tls), arguments);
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
        outcome = {static_cast<absl::StatusCode>(status.error_code()), status.error_message()};
        answered.Notify();
      });
  answered.WaitForNotification();
  return outcome;
}

}  // namespace ebbkv::rpc
