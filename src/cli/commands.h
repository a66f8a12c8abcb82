#pragma once

#include <cstdint>
#include <string>

#include "absl/status/status.h"
#include "base/address.h"
#include "ebbkv/options.h"
#include "redis/server_options.h"

// The subcommands of `ebbkv`, with their flags already parsed. An error names cause and remedy.
namespace ebbkv::cli {

inline constexpr const char* kDefaultDataDir = "./ebbkv-data";
inline constexpr uint16_t kDefaultHttpPort = 20180;

enum class LogFormat : uint8_t { kText, kJson };

struct ServeFlags {
  std::string data = kDefaultDataDir;
  Options store;
  redis::ServerOptions redis;  // Its password guards HTTP too.
  Address http_address{"127.0.0.1", kDefaultHttpPort};
  bool insecure = false;
  bool any_port = false;
  std::string address_file;
  LogFormat log_format = LogFormat::kText;
  LogLevel log_level = LogLevel::kInfo;
};
// Returns once SIGTERM or SIGINT has stopped the node.
absl::Status Serve(ServeFlags flags);

// How to reach a running node.
struct RemoteFlags {
  Address http_address{"127.0.0.1", kDefaultHttpPort};
  std::string password;
  bool json = false;
};
absl::Status ShowStatus(const RemoteFlags& flags);
absl::Status AcceptClock(const RemoteFlags& flags);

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
