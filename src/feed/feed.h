#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "absl/status/status.h"
#include "absl/synchronization/notification.h"
#include "bulk/cluster.h"
#include "client/options.h"
#include "feed/sink.h"
#include "feed/source.h"

namespace ebbkv::feed {

struct Options {
  std::string name;
  Destination to{{"stdout"}};
  std::optional<Format> format;
  std::string keyspace;  // Empty for all.
  std::string prefix;
  bool expirations = false;
  bool snapshot = false;  // If the feed is new, or restarted.
  bool restart = false;
  // With 0, what the feed had before, or else the default.
  Millis max_lag{0};
  int64_t max_history_bytes = 0;
};

// Takes the feed over, or makes it, and sends its events until `stop`. `node` is how `cluster` was
// reached. `say` is told, on any thread, what its user should know.
absl::Status RunFeed(const Options& options, bulk::Cluster& cluster, const client::Options& node,
                     const absl::Notification& stop, const Say& say);

}  // namespace ebbkv::feed
