#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "base/address.h"
#include "coordinator/settings.h"
#include "ebbkv/options.h"
#include "redis/server_options.h"
#include "txn/history.h"

// The subcommands that open a data directory, with their flags already parsed. An error names cause
// and remedy.
namespace ebbkv::cli {

inline constexpr const char* kDefaultDataDir = "./ebbkv-data";
inline constexpr uint16_t kDefaultHttpPort = 20180;
inline constexpr uint16_t kDefaultGrpcPort = 2379;

enum class LogFormat : uint8_t { kText, kJson };

struct ServeFlags {
  std::string data = kDefaultDataDir;
  Options store;
  redis::ServerOptions redis;  // Its password guards HTTP too.
  Address http_address{"127.0.0.1", kDefaultHttpPort};
  std::vector<std::string> http_hosts;  // Patterns for its names, in lower case.
  std::optional<Address> grpc_address = Address{"127.0.0.1", kDefaultGrpcPort};
  bool grpc_address_given = false;
  std::string advertise_address;
  int max_grpc_connections = 0;  // Serve() sets it.
  tls::Files tls;
  coordinator::Settings cluster;  // Serve() sets what the flags above say too.
  Millis join_timeout = std::chrono::seconds(10);
  Millis txn_history = txn::kDefaultHistory;
  bool insecure = false;
  bool any_port = false;
  std::string address_file;
  LogFormat log_format = LogFormat::kText;
  LogLevel log_level = LogLevel::kInfo;
};
// Returns once SIGTERM or SIGINT has stopped the node, or its cluster has removed it.
absl::Status Serve(ServeFlags flags);
// Fails if such a node would not start here, or not stay up.
absl::Status RunDoctor(ServeFlags flags, bool json);

struct PlaygroundFlags {
  int nodes = 3;
  std::string data;  // Or else a scratch directory.
  bool free_ports = false;
  bool load = false;
  bool json = false;
  std::vector<std::string> serve_flags;
};
// Returns once SIGTERM or SIGINT has stopped all its nodes.
absl::Status RunPlayground(const PlaygroundFlags& flags);

struct AuditFlags {
  std::string data = kDefaultDataDir;
  bool json = false;
};
absl::Status RunAudit(const AuditFlags& flags);

struct DemoFlags {
  int keys = 400'000;
  int seconds = 12;  // The longest TTL.
};
absl::Status RunDemo(const DemoFlags& flags);

}  // namespace ebbkv::cli
