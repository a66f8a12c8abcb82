#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <utility>
#include <vector>

#include "kv/node.h"
#include "redis/client_list.h"
#include "redis/counters.h"
#include "redis/cursor_table.h"
#include "redis/server_options.h"

namespace ebbkv::redis {

// What all connections share. Thread-safe.
struct Service {
  // `node` must outlive it.
  Service(kv::Node& node, ServerOptions options)
      : node(node), options(std::move(options)), counters(this->options.threads) {}

  int64_t UptimeSeconds() const {
    return (std::chrono::steady_clock::now() - started) / std::chrono::seconds(1);
  }

  Activity GetActivity() const {
    Activity activity{.connections = connections,
                      .connections_accepted = connections_accepted,
                      .connections_refused = connections_refused};
    for (const Counters& share : counters) share.AddTo(activity);
    return activity;
  }

  kv::Node& node;
  const ServerOptions options;
  const std::chrono::steady_clock::time_point started = std::chrono::steady_clock::now();
  CursorTable cursors;
  ClientList clients;
  std::vector<Counters> counters;  // One for each thread.
  std::atomic<int64_t> connections = 0;
  std::atomic<int64_t> connections_accepted = 0;
  std::atomic<int64_t> connections_refused = 0;
};

}  // namespace ebbkv::redis
