#pragma once

#include <ebbkv_admin.pb.h>

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "base/address.h"
#include "coordinator/desk.h"
#include "coordinator/settings.h"
#include "kv/node.h"
#include "placement/placement.h"
#include "rpc/router.h"

namespace ebbkv::cluster {
class Tenure;
}

namespace ebbkv::coordinator {

class Doorway;
class Grievances;

// A node's part in a cluster. It is at rest while the node runs alone, and makes the node a
// cluster's first member when another asks to join it. Thread-safe.
class Coordinator {
 public:
  // Where the node listens.
  struct Ports {
    Address grpc;
    Address http;
  };

  // Both must outlive it, and it must outlive all requests to the node.
  static absl::StatusOr<std::unique_ptr<Coordinator>> Open(kv::Node& node,
                                                           placement::Placement& placement,
                                                           Settings settings);
  // Call Stop() first, and then end the gRPC server.
  ~Coordinator();

  // For other nodes.
  void AddRoutes(rpc::Router& router);
  // Call it once those are served. It joins the cluster that the settings name; while that does
  // not answer, it calls `pause`, and tries again if that is true.
  absl::Status Start(const Ports& ports, absl::FunctionRef<bool()> pause);
  // Hands its leaders over, and then answers all requests that wait.
  void Stop();

  // These wait for the leader of placement. Aborted if there is none after `patience`.
  absl::StatusOr<v1::Cluster> Describe(bool with_regions, Millis patience);
  absl::StatusOr<v1::Outcome> Operate(const v1::Operation& operation);
  // Waits until the nodes that are up have learned of a change to the keyspaces.
  void SpreadKeyspaces();
  // Waits, for a few seconds, until the floors of its replicas have reached the present.
  // Fails if a region does, as for want of a leader.
  absl::Status RaiseFloors();

  // Null unless this node is a member, and serves that stored key.
  std::shared_ptr<cluster::Tenure> TenureOf(std::string_view key) const;
  // Those of clients' keys. A node alone has one.
  std::vector<kv::LedRegion> LedRegions() const;
  const Settings& settings() const { return settings_; }

  // The cluster as this node last heard of it, without sizes and loads. Does not wait.
  v1::Cluster Recall(bool with_regions) const;

  // Answers the inquiries of all nodes, this one included.
  Desk& desk() { return desk_; }
  // Asks these nodes at once, and gives their answers in the same order.
  std::vector<absl::StatusOr<std::string>> Inquire(std::span<const NodeId> nodes,
                                                   const pb::Inquiry& inquiry, Millis patience);

  // The lock waits on the other nodes that answer at once.
  std::vector<txn::Wait> GatherWaits();

  // What is wrong between this node and others, or with its replicas.
  std::vector<Problem> Problems();

 private:
  Coordinator(kv::Node& node, placement::Placement& placement, Settings settings);

  v1::Cluster DescribeAlone(bool with_regions) const;
  std::vector<pb::Reply> Poll(std::span<const NodeId> nodes, const pb::Inquiry& inquiry,
                              Millis patience);

  kv::Node& node_;
  placement::Placement& placement_;
  const Settings settings_;
  const std::unique_ptr<Grievances> grievances_;
  Desk desk_;
  const std::unique_ptr<Doorway> doorway_;
};

}  // namespace ebbkv::coordinator
