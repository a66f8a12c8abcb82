#pragma once

#include <ebbkv_feed.pb.h>

#include <string>

#include "admin/workers.h"
#include "changes/service.h"
#include "changes/standby.h"
#include "kv/node.h"
#include "placement/keyspaces.h"
#include "rpc/router.h"

namespace ebbkv::admin {

// Serves proto/ebbkv_feed.proto. It must outlive the router, and what it is given must outlive it.
class FeedService {
 public:
  FeedService(kv::Node& node, placement::Keyspaces& keyspaces, txn::Service& transactions,
              changes::Service& feeds)
      : node_(node), keyspaces_(keyspaces), feeds_(feeds), standby_(node, transactions.courier()) {}

  void AddRoutes(rpc::Router& router);

 private:
  static absl::Status Busy() {
    return absl::AbortedError("too many calls of feeds are under way; try again");
  }

  void AddStandbyRoutes(rpc::Router& router);
  absl::Status NameKeyspace(const v1::KeyspaceName& asked, v1::KeyspaceName& named);

  kv::Node& node_;
  placement::Keyspaces& keyspaces_;
  changes::Service& feeds_;
  changes::Standby standby_;
  Workers pages_{"ebbkv-changes", 8, 128, Busy()};
  // Apart, so that a feed can say which region it is waiting for.
  Workers records_{"ebbkv-registry", 2, 128, Busy()};
};

// As /api/v1/feeds gives them.
std::string FeedsToJson(const v1::FeedList& list);

}  // namespace ebbkv::admin
