#pragma once

#include <atomic>

#include "admin/reporter.h"
#include "base/thread_pool.h"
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
  template <typename Request, typename Response>
  void Add(rpc::Router& router, std::string_view method, auto answer);
  void AddSafePointRoutes(rpc::Router& router);

  const Reporter& reporter_;
  placement::Keyspaces& keyspaces_;
  txn::Collector& collector_;
  std::atomic<int> calls_ = 0;
  // The methods wait for the disk, which gRPC's threads must not. With several, status is not
  // stuck behind a slow change.
  ThreadPool workers_{"ebbkv-admin", 4};
};

}  // namespace ebbkv::admin
