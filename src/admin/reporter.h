#pragma once

#include <chrono>
#include <functional>
#include <utility>

#include "admin/node_report.h"
#include "kv/node.h"

namespace ebbkv::admin {

// Gathers what HTTP and gRPC report about a node. Thread-safe. What it is given must outlive it.
class Reporter {
 public:
  Reporter(kv::Node& node, std::function<redis::Activity()> redis, const tikv::Counters& tikv)
      : node_(node), redis_(std::move(redis)), tikv_(tikv) {}

  kv::Node& node() const { return node_; }

  NodeReport Report() const {
    return {node_.GetStats(), node_.options().reclaim, redis_(), tikv_.GetActivity(),
            (std::chrono::steady_clock::now() - started_) / std::chrono::seconds(1)};
  }

 private:
  kv::Node& node_;
  std::function<redis::Activity()> redis_;
  const tikv::Counters& tikv_;
  std::chrono::steady_clock::time_point started_ = std::chrono::steady_clock::now();
};

}  // namespace ebbkv::admin
