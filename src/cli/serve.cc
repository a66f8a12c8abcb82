#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <memory>
#include <utility>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "base/version.h"
#include "cli/commands.h"
#include "cli/installation.h"
#include "cli/listeners.h"
#include "cli/logging.h"
#include "cli/serve_checks.h"
#include "cli/stop_signals.h"
#include "kv/node.h"
#include "rpc/library.h"

namespace ebbkv::cli {
namespace {

// Stops the node from any thread, as a signal would, and keeps the cause.
class Fatality {
 public:
  void Strike(const absl::Status& cause) {
    const absl::MutexLock lock(mutex_);
    cause_.Update(cause);
    kill(getpid(), SIGTERM);
  }

  absl::Status cause() const {
    const absl::MutexLock lock(mutex_);
    return cause_;
  }

 private:
  mutable absl::Mutex mutex_;
  absl::Status cause_ ABSL_GUARDED_BY(mutex_);
};

// Connections must not take the descriptors that the store's tables need.
void FitFileLimit(ServeFlags& flags) {
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  const rlim_t spare = files.rlim_cur / 4 * 3;
  // gRPC gets half of the rest.
  flags.max_grpc_connections =
      static_cast<int>(std::min<rlim_t>(flags.redis.max_connections, files.rlim_cur / 8));
  if (std::cmp_less_equal(flags.redis.max_connections, spare)) return;
  flags.redis.max_connections = static_cast<int64_t>(spare);
  flags.store.log(LogLevel::kWarning,
                  absl::StrCat("the limit of ", files.rlim_cur, " open files allows only ", spare,
                               " connections; raise it with ulimit -n"));
}

absl::StatusOr<std::unique_ptr<kv::Node>> OpenNode(const ServeFlags& flags) {
  const bool joins = !flags.cluster.join.empty();
  ABSL_ASSIGN_OR_RETURN(
      auto node, kv::Node::Open(flags.data, flags.store, nullptr,
                                joins ? kv::Node::Role::kMember : kv::Node::Role::kAsStored));
  if (!node->alone()) ABSL_RETURN_IF_ERROR(CheckFitForCluster(flags));
  return node;
}

absl::Status WriteAddressFile(const std::string& path, const Listeners& ports) {
  const std::string draft = path + ".new";
  std::ofstream file(draft);
  file << "redis=" << ports.redis().ToString() << "\nhttp=" << ports.http().ToString() << "\n";
  if (const auto grpc = ports.grpc()) file << "grpc=" << grpc->ToString() << "\n";
  file.close();
  std::error_code error;
  if (file) std::filesystem::rename(draft, path, error);
  if (file && !error) return absl::OkStatus();
  return absl::FailedPreconditionError(
      absl::StrCat("cannot write ", path, "; give --addr-file a path that this user can write to"));
}

void Announce(const ServeFlags& flags, const Listeners& ports) {
  const std::optional<Address> grpc = ports.grpc();
  flags.store.log(LogLevel::kInfo,
                  absl::StrCat("EbbKV ", kVersion, " is serving ", flags.data, ": Redis on ",
                               ports.redis().ToString(), ", HTTP on ", ports.http().ToString(),
                               grpc ? ", gRPC on " + grpc->ToString() : ""));
  if (ports.members().roster()->revision() != 0) {
    flags.store.log(LogLevel::kInfo, absl::StrCat("this is node ", ports.members().self(),
                                                  " of cluster ", ports.members().cluster()));
  }
  if (flags.log_format == LogFormat::kJson) return;  // Collectors often read both streams as one.
  const bool secured = !flags.redis.password.empty();
  const bool tls = !flags.tls.cert.empty();
  const char* trust = tls ? " --tls-ca FILE" : "";
  std::string banner = absl::StrFormat(
      "\nEbbKV is ready. Try:\n  redis-cli -h %s -p %d%s%s SET k v EX 5\n", ports.redis().ip,
      ports.redis().port, tls ? " --tls --cacert FILE" : "", secured ? " --askpass" : "");
  if (grpc) {
    absl::StrAppend(&banner, "  ", program_invocation_name, " ttl k --addr ", grpc->ToString(),
                    trust, flags.tls.ca.empty() ? "" : " --tls-cert FILE --tls-key FILE", "\n");
  }
  absl::PrintF("%s  %s status --http-addr %s%s%s\nThe dashboard is at %s://%s/\n\n", banner,
               program_invocation_name, ports.http().ToString(), trust,
               secured ? " --password-file FILE" : "", tls ? "https" : "http",
               ports.http().ToString());
}

}  // namespace

absl::Status Serve(ServeFlags flags) {
  const StopSignals stop;
  const auto tail = std::make_shared<admin::LogTail>();
  const LogSink log = flags.store.log = StandardErrorLog(flags.log_format, flags.log_level, tail);
  rpc::RedirectLibraryLog(log);
  ABSL_RETURN_IF_ERROR(CheckSettings(flags));
  ABSL_RETURN_IF_ERROR(Secure(flags));
  FitFileLimit(flags);
  IgnoreJoinOfItself(flags);
  Fatality fatality;
  flags.cluster.advertise = flags.advertise_address;
  flags.cluster.tls = flags.tls;
  flags.cluster.on_fatal = std::bind_front(&Fatality::Strike, &fatality);

  ABSL_ASSIGN_OR_RETURN(auto node, OpenNode(flags));
  node->StartUpkeep();
  const auto give_up_at = std::chrono::steady_clock::now() + flags.join_timeout;
  bool waited = false;
  const auto pause = [&] {
    if (!std::exchange(waited, true)) log(LogLevel::kInfo, "waiting for " + flags.cluster.join);
    return !stop.WaitFor(Millis(200)) && std::chrono::steady_clock::now() < give_up_at;
  };
  ABSL_ASSIGN_OR_RETURN(auto ports, Listeners::Start(*node, flags, *tail, pause));
  if (!flags.address_file.empty()) {
    ABSL_RETURN_IF_ERROR(WriteAddressFile(flags.address_file, *ports));
  }
  Announce(flags, *ports);
  NotifyServiceManager("READY=1");

  stop.Wait();
  log(LogLevel::kInfo, "stopping");
  NotifyServiceManager("STOPPING=1");
  std::error_code ignored;
  std::filesystem::remove(flags.address_file, ignored);
  node->region().CancelScans();
  ports.reset();
  node.reset();
  log(LogLevel::kInfo, "stopped");
  return fatality.cause();
}

}  // namespace ebbkv::cli
