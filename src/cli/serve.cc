#include <sys/resource.h>

#include <filesystem>
#include <fstream>
#include <memory>
#include <utility>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "admin/routes.h"
#include "base/version.h"
#include "cli/commands.h"
#include "cli/logging.h"
#include "cli/stop_signals.h"
#include "kv/node.h"
#include "redis/server.h"

namespace ebbkv::cli {
namespace {

absl::Status CheckExposure(const ServeFlags& flags) {
  if (flags.insecure || !flags.redis.password.empty()) return absl::OkStatus();
  for (const Address& address : {flags.redis.address, flags.http_address}) {
    if (address.IsLoopback()) continue;
    return absl::FailedPreconditionError(absl::StrCat(
        address.ToString(),
        " is not a loopback address, so anyone who reaches it could read and "
        "change all data; give --password-file, or --insecure if the network is trusted"));
  }
  return absl::OkStatus();
}

// Connections must not take the descriptors that the store's tables need.
void FitFileLimit(ServeFlags& flags) {
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  const rlim_t spare = files.rlim_cur / 4 * 3;
  if (std::cmp_less_equal(flags.redis.max_connections, spare)) return;
  flags.redis.max_connections = static_cast<int64_t>(spare);
  flags.store.log(LogLevel::kWarning,
                  absl::StrCat("the limit of ", files.rlim_cur, " open files allows only ", spare,
                               " connections; raise it with ulimit -n"));
}

// Calls `start` with the address, and once more with any port if it is taken and that is allowed.
auto Listen(const ServeFlags& flags, Address address, const auto& start) {
  auto server = start(address);
  if (!flags.any_port || !absl::IsAlreadyExists(server.status())) return server;
  flags.store.log(LogLevel::kWarning,
                  absl::StrCat(address.ToString(), " is taken; using a free port"));
  address.port = 0;
  return start(address);
}

absl::Status WriteAddressFile(const std::string& path, const Address& redis, const Address& http) {
  const std::string draft = path + ".new";
  std::ofstream file(draft);
  file << "redis=" << redis.ToString() << "\nhttp=" << http.ToString() << "\n";
  file.close();
  std::error_code error;
  if (file) std::filesystem::rename(draft, path, error);
  if (file && !error) return absl::OkStatus();
  return absl::FailedPreconditionError(
      absl::StrCat("cannot write ", path, "; give --addr-file a path that this user can write to"));
}

void Announce(const ServeFlags& flags, const Address& redis, const Address& http) {
  flags.store.log(LogLevel::kInfo,
                  absl::StrCat("EbbKV ", kVersion, " is serving ", flags.data, ": Redis on ",
                               redis.ToString(), ", HTTP on ", http.ToString()));
  if (flags.log_format == LogFormat::kJson) return;  // Collectors often read both streams as one.
  const bool secured = !flags.redis.password.empty();
  absl::PrintF(
      "\nEbbKV is ready. Try:\n  redis-cli -h %s -p %d%s SET k v EX 5\n  %s status --http-addr "
      "%s%s\n\n",
      redis.ip, redis.port, secured ? " --askpass" : "", program_invocation_name, http.ToString(),
      secured ? " --password-file FILE" : "");
}

}  // namespace

absl::Status Serve(ServeFlags flags) {
  const StopSignals stop;
  ABSL_RETURN_IF_ERROR(CheckExposure(flags));
  const LogSink log = flags.store.log = StandardErrorLog(flags.log_format, flags.log_level);
  FitFileLimit(flags);

  ABSL_ASSIGN_OR_RETURN(auto node, kv::Node::Open(flags.data, flags.store));
  node->StartUpkeep();
  ABSL_ASSIGN_OR_RETURN(auto redis, Listen(flags, flags.redis.address, [&](const Address& address) {
                          flags.redis.address = address;
                          return redis::Server::Start(*node, flags.redis);
                        }));
  const auto routes =
      admin::Routes(*node, [&] { return redis->GetActivity(); }, flags.redis.password);
  ABSL_ASSIGN_OR_RETURN(auto http, Listen(flags, flags.http_address, [&](const Address& address) {
                          return admin::HttpServer::Start(address, routes);
                        }));
  if (!flags.address_file.empty()) {
    ABSL_RETURN_IF_ERROR(WriteAddressFile(flags.address_file, redis->address(), http->address()));
  }
  Announce(flags, redis->address(), http->address());

  stop.Wait();
  log(LogLevel::kInfo, "stopping");
  std::error_code ignored;
  std::filesystem::remove(flags.address_file, ignored);
  node->region().CancelScans();
  http.reset();
  redis.reset();
  node.reset();
  log(LogLevel::kInfo, "stopped");
  return absl::OkStatus();
}

}  // namespace ebbkv::cli
