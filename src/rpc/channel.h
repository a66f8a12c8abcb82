#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "rpc/stream.h"
#include "tls/files.h"

namespace grpc {
class Channel;
}

namespace ebbkv::rpc {

// A connection to one server, made on first use and again whenever it breaks. Thread-safe, and
// cheap to copy.
class Channel {
 public:
  // Between nodes, a connection that has gone dead has to be noticed, and made again, in moments.
  enum class Use : uint8_t { kByClient, kBetweenNodes };

  // Over TLS it trusts the system's authorities, unless `tls` names one.
  Channel(const std::string& host_port, const tls::Files& tls, Use use = Use::kByClient);

  // False if there is no connection, and an attempt to make one fails or takes too long.
  bool Connect(std::chrono::milliseconds timeout) const;

  // Unavailable if the server cannot be reached; then it may or may not have got the request.
  absl::Status Call(const std::string& path, const Message& request, Message& response,
                    std::chrono::milliseconds timeout) const;

  // Begins a call that streams both ways, and starts the handler that `make` gives for it.
  void Open(const std::string& path,
            absl::FunctionRef<std::shared_ptr<Handler>(Stream&)> make) const;

 private:
  std::shared_ptr<grpc::Channel> channel_;
};

}  // namespace ebbkv::rpc
