#pragma once

#include "admin/reporter.h"
#include "admin/workers.h"
#include "placement/keyspaces.h"
#include "rpc/router.h"
#include "txn/collector.h"

namespace ebbkv::admin {

// Serves proto/ebbkv_admin.proto. It must outlive the router, and what it is given must outlive it.
class Service {
 public:
  Service(const Reporter& reporter, placement::Keyspaces& keyspaces, txn::Collector& collector)
      : reporter_(reporter), keyspaces_(keyspaces), collector_(collector) {}

  void AddRoutes(rpc::Router& router);

 private:
  void AddSafePointRoutes(rpc::Router& router);

  const Reporter& reporter_;
  placement::Keyspaces& keyspaces_;
  txn::Collector& collector_;
  // With several threads, status is not stuck behind a slow change.
  Workers workers_{"ebbkv-admin", 4, 128,
                   absl::ResourceExhaustedError("too many admin calls are under way; try again")};
};

}  // namespace ebbkv::admin
