#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "client/options.h"
#include "client/patience.h"
#include "rpc/channel.h"

namespace ebbkv::client {

// The channels to one cluster's nodes. Thread-safe.
class Connection {
 public:
  // Fails at once if the address refuses it, as that is more often a mistake than an outage.
  static absl::StatusOr<std::unique_ptr<Connection>> Open(Options options);

  const Options& options() const { return options_; }
  uint64_t cluster_id() const { return cluster_id_; }

  // One attempt. Unavailable if no answer comes in the time that is left.
  absl::Status Call(const std::string& address, const std::string& path,
                    const rpc::Message& request, rpc::Message& response, const Patience& patience);
  // The same, to the node that the options name.
  absl::Status Ask(const std::string& path, const rpc::Message& request, rpc::Message& response);

 private:
  explicit Connection(Options options) : options_(std::move(options)) {}

  rpc::Channel ChannelTo(const std::string& address);

  const Options options_;
  uint64_t cluster_id_ = 0;
  absl::Mutex mutex_;
  absl::flat_hash_map<std::string, rpc::Channel> channels_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace ebbkv::client
