#pragma once

#include <memory>

#include "absl/status/statusor.h"
#include "base/address.h"
#include "kv/node.h"
#include "redis/counters.h"
#include "redis/server_options.h"

namespace ebbkv::redis {

// Serves a node over the Redis protocol, on threads of its own. Thread-safe.
class Server {
 public:
  // AlreadyExists if the address is taken. `node` must outlive the server.
  static absl::StatusOr<std::unique_ptr<Server>> Start(kv::Node& node, ServerOptions options);
  // Stops accepting, answers what the node is working on, and closes all connections.
  ~Server();

  // With the port that was chosen, if 0 was asked for.
  const Address& address() const;
  Activity GetActivity() const;

 private:
  class Impl;
  explicit Server(std::unique_ptr<Impl> impl);

  std::unique_ptr<Impl> impl_;
};

}  // namespace ebbkv::redis
