#include "client/connection.h"

#include <pdpb.pb.h>

#include <utility>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "base/units.h"
#include "tls/context.h"

namespace ebbkv::client {

absl::StatusOr<std::unique_ptr<Connection>> Connection::Open(Options options) {
  // gRPC would only say that the handshake failed.
  ABSL_RETURN_IF_ERROR(tls::Context::Load(options.tls).status());
  std::unique_ptr<Connection> connection(new Connection(std::move(options)));
  pdpb::GetMembersResponse members;
  ABSL_RETURN_IF_ERROR(connection->Ask("/pdpb.PD/GetMembers", pdpb::GetMembersRequest(), members));
  connection->cluster_id_ = members.header().cluster_id();
  return connection;
}

absl::Status Connection::Call(const std::string& address, const std::string& path,
                              const rpc::Message& request, rpc::Message& response,
                              const Patience& patience) {
  absl::Status status = ChannelTo(address).Call(path, request, response, patience.left());
  switch (status.code()) {
    case absl::StatusCode::kDeadlineExceeded:
      return absl::UnavailableError(
          absl::StrCat("no answer from ", address, " within ", FormatDuration(options_.timeout),
                       "; check that it is a node's gRPC address, or raise --timeout"));
    case absl::StatusCode::kUnavailable:
    case absl::StatusCode::kCancelled:  // By a node that is stopping.
      return absl::UnavailableError(
          absl::StrCat(address, " is not available (", status.message(),
                       "); start the node, or check --addr and the --tls flags"));
    case absl::StatusCode::kUnimplemented:
      return absl::UnimplementedError(absl::StrCat("what answers at ", address, " does not serve ",
                                                   path, "; give an EbbKV node's gRPC address"));
    default:
      return status;
  }
}

absl::Status Connection::Ask(const std::string& path, const rpc::Message& request,
                             rpc::Message& response) {
  return Call(options_.address, path, request, response, Patience(options_.timeout));
}

rpc::Channel Connection::ChannelTo(const std::string& address) {
  const absl::MutexLock lock(mutex_);
  return channels_.try_emplace(address, address, options_.tls).first->second;
}

}  // namespace ebbkv::client
