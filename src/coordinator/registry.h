#pragma once

#include <ebbkv_cluster.pb.h>

#include <memory>

#include "absl/status/statusor.h"
#include "cluster/tenure.h"
#include "coordinator/calls.h"

namespace ebbkv::coordinator {

// What placement stores: the roster, and the last id of a region. It is written through one tenure
// of placement's region, so a leader that has been deposed changes nothing. Its methods wait.
// Not thread-safe.
class Registry {
 public:
  // Before any change has been stored, the roster is `founding`.
  static absl::StatusOr<Registry> Open(std::shared_ptr<cluster::Tenure> tenure,
                                       const pb::Roster& founding);

  const std::shared_ptr<cluster::Tenure>& tenure() const { return tenure_; }
  const pb::Roster& roster() const { return roster_; }

  // Gives a node that joins its id. One that has joined before gets the same.
  absl::StatusOr<NodeId> Admit(pb::Node node);
  // Each stores nothing if nothing changes.
  absl::Status UpdateWhereabouts(const pb::Node& node);
  absl::Status SetIntent(NodeId id, pb::Node::Intent intent);
  absl::Status SetPlainBounds(bool plain);

  // The first of `count` ids that no region has had.
  absl::StatusOr<RegionId> TakeRegionIds(int64_t count);

 private:
  Registry(std::shared_ptr<cluster::Tenure> tenure, pb::Roster roster)
      : tenure_(std::move(tenure)), roster_(std::move(roster)) {}

  absl::Status Store(pb::Roster changed);

  std::shared_ptr<cluster::Tenure> tenure_;
  pb::Roster roster_;
};

}  // namespace ebbkv::coordinator
