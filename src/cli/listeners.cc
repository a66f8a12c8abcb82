#include "cli/listeners.h"

#include <unistd.h>

#include <array>
#include <climits>
#include <utility>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "admin/routes.h"

namespace ebbkv::cli {
namespace {

// Calls `start` with the address, and once more with any port if it is taken and may move.
auto Listen(Address address, bool may_move, const LogSink& log, const auto& start) {
  auto server = start(address);
  if (!may_move || !absl::IsAlreadyExists(server.status())) return server;
  log(LogLevel::kWarning, absl::StrCat(address.ToString(), " is taken; using a free port"));
  address.port = 0;
  return start(address);
}

admin::Guard GuardFor(const ServeFlags& flags) {
  admin::Guard guard{flags.redis.password, flags.http_hosts, !flags.tls.cert.empty()};
  std::array<char, HOST_NAME_MAX + 1> machine{};
  if (gethostname(machine.data(), HOST_NAME_MAX) == 0) {
    guard.hosts.push_back(admin::HostName(machine.data()));
  }
  if (!flags.advertise_address.empty()) {
    guard.hosts.push_back(admin::HostName(flags.advertise_address));
  }
  return guard;
}

}  // namespace

Listeners::Listeners(kv::Node& node, std::unique_ptr<placement::Placement> placement,
                     std::unique_ptr<coordinator::Coordinator> coordinator, Millis txn_history)
    : placement_(std::move(placement)),
      coordinator_(std::move(coordinator)),
      transactions_(node, *placement_, txn_history),
      feeds_(node, placement_->keyspaces, transactions_,
             std::bind_front(&coordinator::Coordinator::LedRegions, coordinator_.get())),
      syncs_(node.keys()),
      store_{node.keys(), *placement_, transactions_},
      reporter_(
          node, placement_->members, *coordinator_, feeds_,
          [this] { return redis_->GetActivity(); }, store_.counters),
      admin_(reporter_, placement_->keyspaces, transactions_.collector()),
      bulk_(node, *coordinator_, placement_->keyspaces, transactions_),
      feed_calls_(node, placement_->keyspaces, transactions_, feeds_) {
  coordinator_->desk().SetWaits(&transactions_.courier().waits());
}

Listeners::~Listeners() {
  coordinator_->Stop();
  coordinator_->desk().SetWaits(nullptr);
  feeds_.Stop();
  transactions_.Stop();
}

absl::StatusOr<std::unique_ptr<Listeners>> Listeners::Start(kv::Node& node, const ServeFlags& flags,
                                                            const admin::LogTail& log,
                                                            absl::FunctionRef<bool()> pause) {
  ABSL_ASSIGN_OR_RETURN(auto placement, placement::Placement::Open(node));
  ABSL_ASSIGN_OR_RETURN(auto coordinator,
                        coordinator::Coordinator::Open(node, *placement, flags.cluster));
  std::unique_ptr<Listeners> all(
      new Listeners(node, std::move(placement), std::move(coordinator), flags.txn_history));

  const auto start_redis = [&](const Address& address) {
    redis::ServerOptions options = flags.redis;
    options.address = address;
    return redis::Server::Start(node, options);
  };
  ABSL_ASSIGN_OR_RETURN(all->redis_,
                        Listen(flags.redis.address, flags.any_port, flags.store.log, start_redis));

  const placement::Keyspaces& keyspaces = all->placement_->keyspaces;
  const admin::Backend backend{all->reporter_,
                               all->informant_.emplace(all->reporter_, keyspaces, log), keyspaces,
                               all->syncs_};
  const auto start_http = [&](const Address& address) {
    return admin::HttpServer::Start(address, flags.tls, admin::Routes(backend, GuardFor(flags)));
  };
  ABSL_ASSIGN_OR_RETURN(all->http_,
                        Listen(flags.http_address, flags.any_port, flags.store.log, start_http));

  if (flags.grpc_address) ABSL_RETURN_IF_ERROR(all->StartGrpc(*flags.grpc_address, flags));
  const Address grpc = all->grpc_ ? all->grpc_->address() : Address();
  ABSL_RETURN_IF_ERROR(all->coordinator_->Start({grpc, all->http()}, pause));
  all->transactions_.StartUpkeep(
      std::bind_front(&coordinator::Coordinator::GatherWaits, all->coordinator_.get()));
  all->feeds_.StartUpkeep();
  return all;
}

absl::Status Listeners::StartGrpc(const Address& wanted, const ServeFlags& flags) {
  advertisement_ = {flags.advertise_address, http(), !flags.tls.cert.empty()};
  tikv::AddStoreRoutes(router_, store_);
  tikv::AddSafePointRoutes(router_, store_);
  tikv::AddPlacementRoutes(router_, *placement_, advertisement_);
  admin_.AddRoutes(router_);
  bulk_.AddRoutes(router_);
  feed_calls_.AddRoutes(router_);
  sync_calls_.AddRoutes(router_);
  coordinator_->AddRoutes(router_);

  const auto start = [&](const Address& address) {
    return rpc::Server::Start({address, flags.tls, flags.max_grpc_connections}, router_);
  };
  // Several nodes on one host whose flags name only the other two ports have to start too.
  const bool may_move = flags.any_port || !flags.grpc_address_given;
  ABSL_ASSIGN_OR_RETURN(grpc_, Listen(wanted, may_move, flags.store.log, start));
  return absl::OkStatus();
}

}  // namespace ebbkv::cli
