#include "client/connection.h"

#include <pdpb.pb.h>

#include <utility>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "base/units.h"
#include "tls/context.h"

namespace ebbkv::client {
namespace {

bool WentUnanswered(const absl::Status& status) {
  // A node that is stopping cancels calls.
  return absl::IsDeadlineExceeded(status) || absl::IsUnavailable(status) ||
         absl::IsCancelled(status);
}

// A node that refuses a client just hangs up, so this goes by what the client has offered.
std::string_view LikelyObjection(const tls::Files& tls) {
  if (!tls.in_use()) {
    return "A node with TLS needs --tls-ca, and one with only a password serves no gRPC";
  }
  return tls.cert.empty() ? "A node that checks clients also needs --tls-cert and --tls-key"
                          : "The node's --tls-ca must be the authority that signed your --tls-cert";
}

}  // namespace

absl::StatusOr<std::unique_ptr<Connection>> Connection::Open(Options options) {
  // gRPC would only say that the handshake failed.
  ABSL_ASSIGN_OR_RETURN(const tls::Context loaded, tls::Context::Load(options.tls));
  ABSL_RETURN_IF_ERROR(loaded.CheckExpiry());
  std::unique_ptr<Connection> connection(new Connection(std::move(options)));
  pdpb::GetMembersResponse members;
  ABSL_RETURN_IF_ERROR(connection->Call(connection->options_.address, {"/pdpb.PD/GetMembers"},
                                        pdpb::GetMembersRequest(), members,
                                        Patience(connection->options_.timeout)));
  connection->cluster_id_ = members.header().cluster_id();
  return connection;
}

absl::Status Connection::Call(const std::string& address, const Method& method,
                              const rpc::Message& request, rpc::Message& response,
                              const Patience& patience) {
  const rpc::Channel channel = ChannelTo(address);
  if (method.writes && !channel.Connect(patience.left())) {
    return Explain(absl::UnavailableError("cannot connect"), address, method);
  }
  const absl::Status status =
      channel.Call(std::string(method.path), request, response, patience.left());
  if (!method.writes || !WentUnanswered(status)) return Explain(status, address, method);
  return absl::UnknownError(absl::StrCat("no answer from ", address, " (", status.message(),
                                         "), so the change may or may not have been made; check, "
                                         "and repeat it if need be"));
}

absl::Status Connection::Ask(const Method& method, const rpc::Message& request,
                             rpc::Message& response) {
  Patience patience(options_.timeout);
  absl::Status status;
  do {
    status = Call(options_.address, method, request, response, patience);
  } while (absl::IsUnavailable(status) && patience.Pause());
  return status;
}

absl::Status Connection::Explain(const absl::Status& status, const std::string& address,
                                 const Method& method) const {
  if (absl::IsDeadlineExceeded(status)) {
    return absl::UnavailableError(
        absl::StrCat("no answer from ", address, " within ", FormatDuration(options_.timeout),
                     "; check that it is a node's gRPC address, or raise --timeout"));
  }
  if (WentUnanswered(status)) {
    return absl::UnavailableError(absl::StrCat(address, " is not available (", status.message(),
                                               "); start the node, or check --addr. ",
                                               LikelyObjection(options_.tls)));
  }
  if (absl::IsUnimplemented(status)) {
    return absl::UnimplementedError(absl::StrCat("what answers at ", address, " does not serve ",
                                                 method.path,
                                                 "; give an EbbKV node's gRPC address"));
  }
  return status;
}

rpc::Channel Connection::ChannelTo(const std::string& address) {
  const absl::MutexLock lock(mutex_);
  return channels_.try_emplace(address, address, options_.tls).first->second;
}

}  // namespace ebbkv::client
