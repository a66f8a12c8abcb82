#pragma once

#include <string>

#include "base/address.h"
#include "kv/gateway.h"
#include "placement/placement.h"
#include "rpc/router.h"
#include "tikv/budget.h"
#include "tikv/counters.h"
#include "txn/service.h"

// TiKV's two services. What they are given has to outlive the router.
namespace ebbkv::tikv {

// What all requests to the store share. Thread-safe.
struct Store {
  kv::Gateway& keys;
  const placement::Placement& placement;
  txn::Service& transactions;
  Counters counters;
  // Room for the largest reply, and as much again for the others.
  Budget budget{2 * kMaxTransferBytes};
};

void AddStoreRoutes(rpc::Router& router, Store& store);
void AddSafePointRoutes(rpc::Router& router, Store& store);

// What the placement driver tells clients about reaching this node.
struct Advertisement {
  // Host and port. If empty, each client is told the address that it dialled, which is the one
  // that works from where it stands.
  std::string grpc;
  Address http;
  bool tls = false;
};

void AddPlacementRoutes(rpc::Router& router, placement::Placement& placement,
                        const Advertisement& advertisement);

}  // namespace ebbkv::tikv
