#include "cli/serve_checks.h"

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "kv/node.h"
#include "tls/context.h"
#include "txn/history.h"

namespace ebbkv::cli {
namespace {

absl::Status LoadTls(ServeFlags& flags) {
  ABSL_ASSIGN_OR_RETURN(const tls::Context context, tls::Context::Load(flags.tls));
  if (const absl::Status expiry = context.CheckExpiry(); !expiry.ok()) {
    flags.store.log(LogLevel::kWarning, expiry.message());
  }
  if (!flags.tls.cert.empty()) {
    flags.redis.tls = context;
  } else if (!flags.tls.ca.empty()) {
    return absl::InvalidArgumentError(
        "--tls-ca checks clients over TLS, which needs the node's own certificate; add --tls-cert "
        "and --tls-key");
  }
  return absl::OkStatus();
}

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

// TiKV's clients cannot give a password, so only their certificates can guard gRPC.
absl::Status GuardGrpc(ServeFlags& flags) {
  if (!flags.grpc_address || !flags.tls.ca.empty()) return absl::OkStatus();
  if (!flags.grpc_address->IsLoopback() && !flags.insecure) {
    return absl::FailedPreconditionError(absl::StrCat(
        flags.grpc_address->ToString(),
        " is not a loopback address, so anyone who reaches it could read and change all data; "
        "require client certificates with --tls-ca",
        flags.redis.password.empty() ? ", or give --insecure if the network is trusted" : ""));
  }
  if (!flags.redis.password.empty()) {
    flags.grpc_address.reset();
    flags.store.log(flags.grpc_address_given ? LogLevel::kWarning : LogLevel::kInfo,
                    "gRPC is off, as it would be a way around the password; to serve it, require "
                    "client certificates with --tls-ca");
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status Secure(ServeFlags& flags) {
  ABSL_RETURN_IF_ERROR(LoadTls(flags));
  ABSL_RETURN_IF_ERROR(CheckExposure(flags));
  return GuardGrpc(flags);
}

void IgnoreJoinOfItself(ServeFlags& flags) {
  std::string& join = flags.cluster.join;
  if (join == flags.advertise_address ||
      (flags.grpc_address && join == flags.grpc_address->ToString() && flags.grpc_address_given)) {
    join.clear();
  }
}

absl::Status CheckSettings(const ServeFlags& flags) {
  if (flags.txn_history < txn::kLeastHistory) {
    return absl::InvalidArgumentError(
        "--txn-history is too short for a transaction to finish in; give 1s or more");
  }
  return kv::Node::CheckOptions(flags.store);
}

absl::Status CheckFitForCluster(const ServeFlags& flags) {
  if (!flags.grpc_address) {
    return absl::FailedPreconditionError(
        "the nodes of a cluster talk over gRPC, which is off; give --grpc-addr and, with a "
        "password, --tls-ca");
  }
  if (flags.store.sync == SyncMode::kAlways) return absl::OkStatus();
  return absl::InvalidArgumentError(
      "a member of a cluster has to sync each write; use --sync always");
}

}  // namespace ebbkv::cli
