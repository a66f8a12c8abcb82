#include "rpc/server.h"

#include <grpcpp/generic/callback_generic_service.h>
#include <grpcpp/health_check_service_interface.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>
#include <sched.h>

#include <atomic>
#include <chrono>
#include <utility>

#include "absl/strings/str_cat.h"
#include "rpc/library.h"
#include "rpc/messages.h"

namespace ebbkv::rpc {
namespace {

constexpr int kMaxCallsPerConnection = 1024;
// Clients keep their streams open, so with any client a stop takes all of this.
constexpr Millis kGracePeriod{250};

// Joins a call to its handler, and deletes itself when the call is over.
class ServerReactor final : public grpc::ServerGenericBidiReactor, public Stream {
 public:
  ServerReactor(const grpc::GenericCallbackServerContext& context, const Router& router)
      : context_(context), handler_(router.Open(context.method(), *this)) {
    if (handler_ != nullptr) {
      handler_->Start();
    } else {
      Finish(absl::UnimplementedError(absl::StrCat("EbbKV does not serve ", context.method())));
    }
  }

  std::string_view authority() const override { return context_.host(); }
  bool canceled() const override { return canceled_; }

  void Read(Message& into) override {
    read_into_ = &into;
    StartRead(&input_);
  }
  void Write(const Message& message) override { StartWrite(Encode(message, output_)); }
  void FinishWith(const Message& last) override {
    StartWriteAndFinish(Encode(last, output_), {}, grpc::Status::OK);
  }
  void Finish(const absl::Status& status) override {
    grpc::ServerGenericBidiReactor::Finish(
        {static_cast<grpc::StatusCode>(status.code()), std::string(status.message())});
  }
  void Cancel() override { context_.TryCancel(); }

 private:
  void OnReadDone(bool received) override {
    handler_->OnRead(Decode(received, input_, *read_into_));
  }
  void OnWriteDone(bool sent) override {
    output_.Clear();
    handler_->OnWritten(sent);
  }
  void OnCancel() override { canceled_ = true; }
  void OnDone() override { delete this; }

  const grpc::GenericCallbackServerContext& context_;
  std::shared_ptr<Handler> handler_;
  Message* read_into_ = nullptr;
  grpc::ByteBuffer input_;
  grpc::ByteBuffer output_;
  std::atomic<bool> canceled_ = false;
};

std::shared_ptr<grpc::ServerCredentials> ServerCredentials(const tls::Files& files) {
  if (files.cert.empty()) return grpc::InsecureServerCredentials();
  grpc::SslServerCredentialsOptions options(
      files.ca.empty() ? GRPC_SSL_DONT_REQUEST_CLIENT_CERTIFICATE
                       : GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY);
  options.pem_root_certs = ReadPem(files.ca);
  options.pem_key_cert_pairs.push_back({ReadPem(files.key), ReadPem(files.cert)});
  return grpc::SslServerCredentials(options);
}

// gRPC passes each message between threads several times, and a thread that it wakes would preempt
// the one that has the message. Threads that are started meanwhile wait for their turn instead.
class PatientThreads {
 public:
  PatientThreads() { Switch(SCHED_OTHER, SCHED_BATCH); }
  PatientThreads(const PatientThreads&) = delete;
  ~PatientThreads() {
    if (switched_) Switch(SCHED_BATCH, SCHED_OTHER);
  }

 private:
  // A policy that the operator has chosen stays.
  void Switch(int from, int to) {
    const sched_param none{};
    switched_ = sched_getscheduler(0) == from && sched_setscheduler(0, to, &none) == 0;
  }

  bool switched_ = false;
};

}  // namespace

struct Server::Impl final : grpc::CallbackGenericService {
  explicit Impl(const Router& router) : router(router) {}

  grpc::ServerGenericBidiReactor* CreateReactor(
      grpc::GenericCallbackServerContext* context) override {
    return new ServerReactor(*context, router);
  }

  const Router& router;
  std::unique_ptr<grpc::Server> server;
};

Server::Server(std::unique_ptr<Impl> impl, Address address)
    : impl_(std::move(impl)), address_(std::move(address)) {}

Server::~Server() { impl_->server->Shutdown(std::chrono::system_clock::now() + kGracePeriod); }

absl::StatusOr<std::unique_ptr<Server>> Server::Start(const ServerOptions& options,
                                                      const Router& router) {
  // gRPC does not say why it cannot listen.
  if (absl::Status status = CheckListenable(options.address); !status.ok()) return status;

  const PatientThreads patient;
  auto impl = std::make_unique<Impl>(router);
  grpc::EnableDefaultHealthCheckService(true);
  grpc::ServerBuilder builder;
  builder.RegisterCallbackGenericService(impl.get());
  builder.SetMaxReceiveMessageSize(kMaxRequestBytes);
  builder.AddChannelArgument(GRPC_ARG_MAX_CONCURRENT_STREAMS, kMaxCallsPerConnection);
  builder.AddChannelArgument(GRPC_ARG_MAX_ALLOWED_INCOMING_CONNECTIONS, options.max_connections);
  // The default would let two nodes share one port.
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  // TiKV's clients ping more often than gRPC would put up with.
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PING_STRIKES, 0);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_PERMIT_WITHOUT_CALLS, 1);
  builder.AddChannelArgument(GRPC_ARG_ENABLE_CHANNELZ, 0);

  int port = 0;
  builder.AddListeningPort(options.address.ToString(), ServerCredentials(options.tls), &port);
  impl->server = builder.BuildAndStart();
  if (impl->server == nullptr) {
    return absl::FailedPreconditionError(absl::StrCat(
        "gRPC cannot serve on ", options.address.ToString(), "; see the log for the cause"));
  }
  return std::unique_ptr<Server>(
      new Server(std::move(impl), {options.address.ip, static_cast<uint16_t>(port)}));
}

}  // namespace ebbkv::rpc
