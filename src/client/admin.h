#pragma once

#include <ebbkv_admin.pb.h>

#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "client/connection.h"

// proto/ebbkv_admin.proto describes these. None is sent twice, so a change that ends in Unavailable
// may or may not have been made.
namespace ebbkv::client {

// Each gives the node's status as JSON.
absl::StatusOr<std::string> GetStatus(Connection& connection);
absl::StatusOr<std::string> AcceptClock(Connection& connection);

absl::StatusOr<v1::Keyspace> CreateKeyspace(Connection& connection, const std::string& name,
                                            std::optional<Millis> default_ttl);
absl::StatusOr<v1::KeyspaceList> ListKeyspaces(Connection& connection);
absl::Status DropKeyspace(Connection& connection, const std::string& name,
                          bool spare_transactions = false);

absl::StatusOr<v1::SafePoint> GetSafePoint(Connection& connection);
absl::StatusOr<v1::SafePoint> HoldSafePoint(Connection& connection, const std::string& name,
                                            std::optional<uint64_t> at, Millis duration);
absl::StatusOr<v1::SafePoint> ReleaseSafePoint(Connection& connection, const std::string& name);

absl::StatusOr<v1::Cluster> DescribeCluster(Connection& connection, bool with_regions);
// Tries again, for up to `timeout`, while the cluster says that it is too soon.
absl::StatusOr<v1::Outcome> Operate(Connection& connection, const v1::Operation& operation,
                                    Millis timeout);

}  // namespace ebbkv::client
