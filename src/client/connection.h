#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "client/options.h"
#include "client/patience.h"
#include "rpc/channel.h"

namespace ebbkv::client {

struct Method {
  std::string_view path;
  bool writes = false;
};

// The channels to one cluster's nodes. Thread-safe.
class Connection {
 public:
  // Fails at once if the address refuses it, as that is more often a mistake than an outage.
  static absl::StatusOr<std::unique_ptr<Connection>> Open(Options options);

  const Options& options() const { return options_; }
  uint64_t cluster_id() const { return cluster_id_; }

  // One attempt, in the time that is left. With no answer it is Unavailable, and safe to try again,
  // except that a write which may have reached the node is Unknown.
  absl::Status Call(const std::string& address, const Method& method, const rpc::Message& request,
                    rpc::Message& response, const Patience& patience);
  // Calls the node that the options name, again while it is unavailable, until the timeout.
  absl::Status Ask(const Method& method, const rpc::Message& request, rpc::Message& response);

 private:
  explicit Connection(Options options) : options_(std::move(options)) {}

  absl::Status Explain(const absl::Status& status, const std::string& address,
                       const Method& method) const;
  rpc::Channel ChannelTo(const std::string& address);

  const Options options_;
  uint64_t cluster_id_ = 0;
  absl::Mutex mutex_;
  absl::flat_hash_map<std::string, rpc::Channel> channels_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace ebbkv::client
