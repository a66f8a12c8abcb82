#pragma once

#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "bulk/cluster.h"
#include "kv/key.h"

namespace ebbkv::bulk {

// The raw keys that a user names with --keyspace.
struct Target {
  // Without a name, those of Redis' database 0.
  static absl::StatusOr<Target> Find(Cluster& cluster, const std::string& name);

  kv::Keyspace keyspace = kv::Keyspace::RawV1();
  std::optional<Millis> default_ttl;
};

std::optional<Millis> DefaultTtlOf(const v1::Keyspace& keyspace);

// Creates it, unless the cluster has one of that name, whose default TTL then stays.
absl::Status EnsureKeyspace(Cluster& cluster, const std::string& name,
                            std::optional<Millis> default_ttl);

// Visits the pages of a range in order. `request` names the range, and as of when.
absl::Status ReadPages(Cluster& cluster, v1::ReadRequest request,
                       absl::FunctionRef<absl::Status(v1::Page&)> visit);

v1::Range ToMessage(const KeyRange& range);

}  // namespace ebbkv::bulk
