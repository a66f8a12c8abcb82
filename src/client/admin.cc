#include "client/admin.h"

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"

namespace ebbkv::client {
namespace {

template <typename Response>
absl::StatusOr<Response> Ask(Connection& connection, std::string_view method,
                             const rpc::Message& request = v1::Empty()) {
  Response response;
  ABSL_RETURN_IF_ERROR(connection.Ask(absl::StrCat("/ebbkv.v1.Admin/", method), request, response));
  return response;
}

absl::StatusOr<std::string> AskForStatus(Connection& connection, std::string_view method) {
  ABSL_ASSIGN_OR_RETURN(const auto status, Ask<v1::NodeStatus>(connection, method));
  return status.json();
}

}  // namespace

absl::StatusOr<std::string> GetStatus(Connection& connection) {
  return AskForStatus(connection, "GetStatus");
}

absl::StatusOr<std::string> AcceptClock(Connection& connection) {
  return AskForStatus(connection, "AcceptClock");
}

absl::StatusOr<v1::Keyspace> CreateKeyspace(Connection& connection, const std::string& name,
                                            std::optional<Millis> default_ttl) {
  v1::Keyspace request;
  request.set_name(name);
  if (default_ttl) request.set_default_ttl_ms(default_ttl->count());
  return Ask<v1::Keyspace>(connection, "CreateKeyspace", request);
}

absl::StatusOr<v1::KeyspaceList> ListKeyspaces(Connection& connection) {
  return Ask<v1::KeyspaceList>(connection, "ListKeyspaces");
}

absl::Status DropKeyspace(Connection& connection, const std::string& name) {
  v1::Keyspace request;
  request.set_name(name);
  return Ask<v1::Empty>(connection, "DropKeyspace", request).status();
}

}  // namespace ebbkv::client
