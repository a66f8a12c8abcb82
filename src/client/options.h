#pragma once

#include <chrono>
#include <string>

#include "ebbkv/clock.h"
#include "tls/files.h"

namespace ebbkv::client {

struct Options {
  std::string address = "127.0.0.1:2379";  // Host and gRPC port of any node.
  tls::Files tls;
  // For one request with its retries. Each page of a scan or a query is one request.
  Millis timeout = std::chrono::seconds(30);
};

}  // namespace ebbkv::client
