#pragma once

#include <ebbkv_feed.pb.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "bulk/cluster.h"
#include "bulk/write_window.h"
#include "feed/event_format.h"
#include "kv/change.h"
#include "kv/key.h"

namespace ebbkv::feed {

// Makes the changes of events in a cluster, with their own deadlines. It creates the keyspaces that
// are missing. Not thread-safe.
class Copier {
 public:
  // Both clusters must outlive it. `source` is asked for default TTLs. For a restore, that and
  // `writer` are null.
  Copier(bulk::Cluster& target, bulk::Cluster* source, const v1::Writer* writer);

  absl::Status Write(const Event& event);
  absl::Status Flush();

 private:
  absl::StatusOr<kv::Keyspace> KeyspaceOf(const Event& event);
  absl::StatusOr<uint32_t> FindOrCreate(const std::string& name);
  absl::Status Clear();
  absl::Status Add(const kv::Change& change);
  absl::Status Attempt(const bulk::Route& route);

  bulk::Cluster& target_;
  bulk::Cluster* const source_;
  absl::flat_hash_map<std::string, uint32_t> ids_;
  v1::Application application_;
  bulk::WriteWindow window_;
};

// Those of the keyspaces that the cluster has now.
absl::StatusOr<std::vector<kv::Keyspace>> ListKeyspaces(bulk::Cluster& cluster);

}  // namespace ebbkv::feed
