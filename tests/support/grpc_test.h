#pragma once

#include <memory>

#include "client/raw_kv.h"
#include "rpc/server.h"
#include "support/node_test.h"
#include "tikv/routes.h"

namespace ebbkv {

// A NodeTest whose node also serves TiKV's protocol on a free port, from first use.
class GrpcTest : public NodeTest {
 protected:
  struct Served {
    Served(kv::Node& node, int64_t budget_bytes)
        : placement(ValueOrDie(placement::Placement::Open(node))),
          transactions(node, *placement),
          store{node.keys(), *placement, transactions, {}, tikv::Budget(budget_bytes)} {
      tikv::AddStoreRoutes(router, store);
      tikv::AddPlacementRoutes(router, *placement, advertisement);
    }

    std::unique_ptr<placement::Placement> placement;
    txn::Service transactions;
    tikv::Store store;
    tikv::Advertisement advertisement;
    rpc::Router router;  // A test may replace routes until it connects.
    std::unique_ptr<rpc::Server> server;
    std::unique_ptr<client::Connection> connection;
  };

  Served& served() {
    if (served_ == nullptr) served_ = std::make_unique<Served>(node(), budget_bytes);
    return *served_;
  }

  client::RawKv Client(const std::string& keyspace = "") {
    Served& s = served();
    if (s.server == nullptr) {
      s.server = ValueOrDie(rpc::Server::Start({.address = {"127.0.0.1", 0}}, s.router));
      s.connection = ValueOrDie(client::Connection::Open(
          {.address = s.server->address().ToString(), .timeout = timeout}));
    }
    return ValueOrDie(client::RawKv::Open(*s.connection, keyspace));
  }

  // Clients have to be made anew after this.
  void LosePower() {
    served_.reset();
    Restart(Crash::kPowerLoss);
  }

  int64_t Requests(tikv::Method method) {
    return served().store.counters.GetActivity().requests[std::to_underlying(method)];
  }

  static std::vector<std::string> KeysOf(const client::RawKv& client,
                                         const client::ScanOptions& options = {}) {
    std::vector<std::string> keys;
    EXPECT_OK(client.Scan(options, [&](std::string_view key, std::string_view) {
      keys.emplace_back(key);
      return absl::OkStatus();
    }));
    return keys;
  }

  static v1::Answer Ask(const client::RawKv& client, query::Function function,
                        const v1::Query& query = {}) {
    return ValueOrDie(
        client.Query(function, query, {}, [](const auto&) { return absl::OkStatus(); }));
  }

  Millis timeout = 5min;
  int64_t budget_bytes = kMaxTransferBytes;

 private:
  std::unique_ptr<Served> served_;
};

}  // namespace ebbkv
