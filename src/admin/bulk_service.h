#pragma once

#include <ebbkv_bulk.pb.h>

#include "admin/views.h"
#include "admin/workers.h"
#include "coordinator/coordinator.h"
#include "kv/node.h"
#include "placement/keyspaces.h"
#include "rpc/router.h"
#include "txn/service.h"

namespace ebbkv::admin {

// Serves proto/ebbkv_bulk.proto. It must outlive the router, and what it is given must outlive it.
class BulkService {
 public:
  BulkService(kv::Node& node, coordinator::Coordinator& coordinator,
              placement::Keyspaces& keyspaces, txn::Service& transactions)
      : node_(node),
        coordinator_(coordinator),
        keyspaces_(keyspaces),
        transactions_(transactions) {}

  void AddRoutes(rpc::Router& router);

 private:
  static absl::Status Busy() {
    return absl::AbortedError("too many imports and backups are under way; try again");
  }

  void AddJobRoutes(rpc::Router& router);
  absl::Status Describe(v1::Description& out);
  absl::Status Ingest(v1::IngestRequest& request, v1::Range& ingested);
  absl::Status Digest(const v1::DigestRequest& request, v1::DigestReply& reply);
  absl::Status EraseReceipts(const v1::Keys& keys);

  kv::Node& node_;
  coordinator::Coordinator& coordinator_;
  placement::Keyspaces& keyspaces_;
  txn::Service& transactions_;
  Views views_{node_, coordinator_};
  Workers tables_{"ebbkv-bulk", 8, 32, Busy()};
  // Apart, so that a job is not taken for abandoned while its tables queue.
  Workers jobs_{"ebbkv-jobs", 2, 128, Busy()};
};

}  // namespace ebbkv::admin
