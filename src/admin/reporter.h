#pragma once

#include <chrono>
#include <functional>
#include <utility>
#include <vector>

#include "admin/node_report.h"
#include "coordinator/coordinator.h"
#include "kv/node.h"

namespace ebbkv::admin {

// Gathers what HTTP and gRPC report about a node. Thread-safe. What it is given must outlive it.
class Reporter {
 public:
  Reporter(kv::Node& node, const placement::Members& members, coordinator::Coordinator& coordinator,
           std::function<redis::Activity()> redis, const tikv::Counters& tikv)
      : node_(node),
        members_(members),
        coordinator_(coordinator),
        redis_(std::move(redis)),
        tikv_(tikv) {}

  kv::Node& node() const { return node_; }
  coordinator::Coordinator& coordinator() const { return coordinator_; }

  // In a cluster it waits for placement, though not for long.
  NodeReport Report() const;

 private:
  ClusterReport ReportCluster(std::vector<Problem>& problems) const;

  kv::Node& node_;
  const placement::Members& members_;
  coordinator::Coordinator& coordinator_;
  std::function<redis::Activity()> redis_;
  const tikv::Counters& tikv_;
  std::chrono::steady_clock::time_point started_ = std::chrono::steady_clock::now();
};

}  // namespace ebbkv::admin
