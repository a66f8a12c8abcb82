#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/address.h"
#include "ebbkv/options.h"
#include "tls/context.h"

namespace ebbkv::redis {

struct ServerOptions {
  Address address{"127.0.0.1", 6379};
  std::string password;  // None if empty.
  std::optional<tls::Context> tls;
  int threads = 1;
  int64_t max_connections = 10'000;
  // A client with more unread replies than this gets no more commands run until it reads them.
  int64_t max_unread_bytes = 128 * kMiB;
  // How long such a client, or one that is being closed, may go without reading.
  Millis patience = std::chrono::seconds(5);
};

}  // namespace ebbkv::redis
