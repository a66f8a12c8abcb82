#include "client/admin.h"

#include "absl/status/status_macros.h"

namespace ebbkv::client {
namespace {

constexpr Method kGetStatus{"/ebbkv.v1.Admin/GetStatus"};
constexpr Method kListKeyspaces{"/ebbkv.v1.Admin/ListKeyspaces"};
constexpr Method kAcceptClock{.path = "/ebbkv.v1.Admin/AcceptClock", .writes = true};
constexpr Method kCreateKeyspace{.path = "/ebbkv.v1.Admin/CreateKeyspace", .writes = true};
constexpr Method kDropKeyspace{.path = "/ebbkv.v1.Admin/DropKeyspace", .writes = true};
constexpr Method kGetSafePoint{"/ebbkv.v1.Admin/GetSafePoint"};
constexpr Method kHoldSafePoint{.path = "/ebbkv.v1.Admin/HoldSafePoint", .writes = true};
constexpr Method kReleaseSafePoint{.path = "/ebbkv.v1.Admin/ReleaseSafePoint", .writes = true};
constexpr Method kDescribeCluster{"/ebbkv.v1.Admin/DescribeCluster"};
constexpr Method kOperate{.path = "/ebbkv.v1.Admin/Operate", .writes = true};

template <typename Response>
absl::StatusOr<Response> Ask(Connection& connection, const Method& method,
                             const rpc::Message& request = v1::Empty()) {
  Response response;
  ABSL_RETURN_IF_ERROR(connection.Ask(method, request, response));
  return response;
}

absl::StatusOr<std::string> AskForStatus(Connection& connection, const Method& method) {
  ABSL_ASSIGN_OR_RETURN(const auto status, Ask<v1::NodeStatus>(connection, method));
  return status.json();
}

}  // namespace

absl::StatusOr<std::string> GetStatus(Connection& connection) {
  return AskForStatus(connection, kGetStatus);
}

absl::StatusOr<std::string> AcceptClock(Connection& connection) {
  return AskForStatus(connection, kAcceptClock);
}

absl::StatusOr<v1::Keyspace> CreateKeyspace(Connection& connection, const std::string& name,
                                            std::optional<Millis> default_ttl) {
  v1::Keyspace request;
  request.set_name(name);
  if (default_ttl) request.set_default_ttl_ms(default_ttl->count());
  return Ask<v1::Keyspace>(connection, kCreateKeyspace, request);
}

absl::StatusOr<v1::KeyspaceList> ListKeyspaces(Connection& connection) {
  return Ask<v1::KeyspaceList>(connection, kListKeyspaces);
}

absl::Status DropKeyspace(Connection& connection, const std::string& name,
                          bool spare_transactions) {
  v1::Keyspace request;
  request.set_name(name);
  request.set_spare_transactions(spare_transactions);
  return Ask<v1::Empty>(connection, kDropKeyspace, request).status();
}

absl::StatusOr<v1::SafePoint> GetSafePoint(Connection& connection) {
  return Ask<v1::SafePoint>(connection, kGetSafePoint);
}

absl::StatusOr<v1::SafePoint> HoldSafePoint(Connection& connection, const std::string& name,
                                            std::optional<uint64_t> at, Millis duration) {
  v1::HoldRequest request;
  request.set_name(name);
  if (at) request.set_at(*at);
  request.set_duration_ms(duration.count());
  return Ask<v1::SafePoint>(connection, kHoldSafePoint, request);
}

absl::StatusOr<v1::SafePoint> ReleaseSafePoint(Connection& connection, const std::string& name) {
  v1::HoldRequest request;
  request.set_name(name);
  return Ask<v1::SafePoint>(connection, kReleaseSafePoint, request);
}

absl::StatusOr<v1::Cluster> DescribeCluster(Connection& connection, bool with_regions) {
  v1::ClusterQuery query;
  query.set_with_regions(with_regions);
  return Ask<v1::Cluster>(connection, kDescribeCluster, query);
}

absl::StatusOr<v1::Outcome> Operate(Connection& connection, const v1::Operation& operation,
                                    Millis timeout) {
  Patience patience(timeout);
  while (true) {
    auto outcome = Ask<v1::Outcome>(connection, kOperate, operation);
    if (!absl::IsAborted(outcome.status()) || !patience.Pause()) return outcome;
  }
}

}  // namespace ebbkv::client
