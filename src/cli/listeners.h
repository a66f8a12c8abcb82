#pragma once

#include <memory>
#include <optional>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "admin/bulk_service.h"
#include "admin/feed_service.h"
#include "admin/http.h"
#include "admin/informant.h"
#include "admin/service.h"
#include "admin/sync_service.h"
#include "changes/service.h"
#include "cli/commands.h"
#include "redis/server.h"
#include "rpc/server.h"
#include "tikv/routes.h"

namespace ebbkv::cli {

// A node's three ports, and its part in a cluster, served until this is destroyed.
class Listeners {
 public:
  // The first three must outlive them. `pause` is as for coordinator::Coordinator::Start().
  static absl::StatusOr<std::unique_ptr<Listeners>> Start(kv::Node& node, const ServeFlags& flags,
                                                          const admin::LogTail& log,
                                                          absl::FunctionRef<bool()> pause);
  ~Listeners();

  const Address& redis() const { return redis_->address(); }
  const Address& http() const { return http_->address(); }
  // Empty if gRPC is off.
  std::optional<Address> grpc() const {
    return grpc_ ? std::optional(grpc_->address()) : std::nullopt;
  }
  const placement::Members& members() const { return placement_->members; }

 private:
  Listeners(kv::Node& node, std::unique_ptr<placement::Placement> placement,
            std::unique_ptr<coordinator::Coordinator> coordinator, Millis txn_history);

  absl::Status StartGrpc(const Address& wanted, const ServeFlags& flags);

  // Each uses those above it.
  std::unique_ptr<placement::Placement> placement_;
  std::unique_ptr<coordinator::Coordinator> coordinator_;
  txn::Service transactions_;
  changes::Service feeds_;
  admin::Syncs syncs_;
  tikv::Store store_;
  std::unique_ptr<redis::Server> redis_;
  admin::Reporter reporter_;
  std::optional<admin::Informant> informant_;
  std::unique_ptr<admin::HttpServer> http_;
  admin::Service admin_;
  admin::BulkService bulk_;
  admin::FeedService feed_calls_;
  admin::SyncService sync_calls_{syncs_};
  tikv::Advertisement advertisement_;
  rpc::Router router_;
  std::unique_ptr<rpc::Server> grpc_;
};

}  // namespace ebbkv::cli
