#pragma once

#include <chrono>
#include <functional>
#include <utility>
#include <vector>

#include "admin/node_report.h"
#include "changes/service.h"
#include "coordinator/coordinator.h"
#include "kv/node.h"

namespace ebbkv::admin {

// Gathers what HTTP and gRPC report about a node. Thread-safe. What it is given must outlive it.
class Reporter {
 public:
  Reporter(kv::Node& node, const placement::Members& members, coordinator::Coordinator& coordinator,
           changes::Service& feeds, std::function<redis::Activity()> redis,
           const tikv::Counters& tikv)
      : node_(node),
        members_(members),
        coordinator_(coordinator),
        feeds_(feeds),
        redis_(std::move(redis)),
        tikv_(tikv) {}

  kv::Node& node() const { return node_; }
  const placement::Members& members() const { return members_; }
  coordinator::Coordinator& coordinator() const { return coordinator_; }
  changes::Service& feeds() const { return feeds_; }

  // In a cluster it waits for placement, though not for long.
  NodeReport Report() const;
  // Without the cluster, and without waiting.
  NodeReport ReportOwn() const;
  // As placement has it. Failing that, as this node recalls it, with the failure as its trouble.
  v1::Cluster Survey(bool with_regions) const;

 private:
  ClusterReport ReportCluster(std::vector<Problem>& problems) const;

  kv::Node& node_;
  const placement::Members& members_;
  coordinator::Coordinator& coordinator_;
  changes::Service& feeds_;
  std::function<redis::Activity()> redis_;
  const tikv::Counters& tikv_;
  std::chrono::steady_clock::time_point started_ = std::chrono::steady_clock::now();
};

}  // namespace ebbkv::admin
