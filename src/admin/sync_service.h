#pragma once

#include "admin/syncs.h"
#include "admin/workers.h"
#include "rpc/router.h"

namespace ebbkv::admin {

// Serves proto/ebbkv_sync.proto. It must outlive the router, and `syncs` must outlive it.
class SyncService {
 public:
  explicit SyncService(Syncs& syncs) : syncs_(syncs) {}

  void AddRoutes(rpc::Router& router);

 private:
  Syncs& syncs_;
  // Of their own, so that no lease runs out behind the rows.
  Workers workers_{"ebbkv-leases", 2, 256,
                   absl::AbortedError("too many calls of syncs are under way; try again")};
};

}  // namespace ebbkv::admin
