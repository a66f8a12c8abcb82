#pragma once

#include <ebbkv_cluster.pb.h>

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "cluster/region.h"
#include "raft/log_store.h"
#include "storage/store.h"

namespace ebbkv::recovery {

namespace pb = cluster::pb;

// The directory of a member that has stopped. Opening it does no more to it than a start of its
// node would, so that node can still go back to its cluster.
struct Survivor {
  // FailedPrecondition if it is in use, or no member's.
  static absl::StatusOr<Survivor> Open(const std::string& path, const Options& options);

  cluster::NodeId node() const { return membership.node(); }
  // Null unless the log goes on from where the replica has got to.
  const raft::Log* LogOf(const pb::Record& replica) const;

  std::unique_ptr<storage::Store> store;
  pb::Membership membership;
  std::vector<pb::Record> replicas;
  // Without its logs, the node may have acknowledged writes that it no longer has.
  absl::StatusOr<std::unique_ptr<raft::LogStore>> logs;
};

// They have to be different nodes of one cluster.
absl::StatusOr<std::vector<Survivor>> OpenSurvivors(std::span<const std::string> paths,
                                                    const Options& options);

}  // namespace ebbkv::recovery
