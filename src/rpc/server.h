#pragma once

#include <memory>

#include "absl/status/statusor.h"
#include "base/address.h"
#include "rpc/router.h"
#include "tls/files.h"

namespace ebbkv::rpc {

struct ServerOptions {
  Address address;
  // With a certificate it speaks TLS. With an authority too, clients need a certificate from it.
  tls::Files tls;
  int max_connections = 10'000;
};

// Serves a router's methods, and gRPC's health check, until it is destroyed.
class Server {
 public:
  // AlreadyExists if the address is taken. `router` must outlive the server, unchanged.
  static absl::StatusOr<std::unique_ptr<Server>> Start(const ServerOptions& options,
                                                       const Router& router);
  // Gives calls a moment to end, cancels the rest, and waits until their handlers have finished.
  ~Server();

  // With the port that was chosen, if 0 was asked for.
  const Address& address() const { return address_; }

 private:
  struct Impl;
  Server(std::unique_ptr<Impl> impl, Address address);

  std::unique_ptr<Impl> impl_;
  Address address_;
};

}  // namespace ebbkv::rpc
