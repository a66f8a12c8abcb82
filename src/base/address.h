#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace ebbkv {

// Where a server listens.
struct Address {
  std::string ip;  // Numeric.
  uint16_t port = 0;

  // Takes "host:port", "[::1]:port", or a port alone for loopback. Host names are resolved.
  static absl::StatusOr<Address> Resolve(std::string_view text);

  bool IsLoopback() const { return ip.starts_with("127.") || ip == "::1"; }
  bool IsWildcard() const { return ip == "0.0.0.0" || ip == "::"; }
  std::string ToString() const;
};

// As Address::Resolve() takes it, but keeping the host's name, which a certificate may bear.
absl::StatusOr<std::string> ParseHostPort(std::string_view text);

// For a bind that failed with `error_number`: AlreadyExists if the address is taken.
absl::Status ListenError(const Address& address, int error_number);
// Binds the address and lets it go again.
absl::Status CheckListenable(const Address& address);

}  // namespace ebbkv
