// Three nodes in one process, with their real threads and gRPC, for the sanitizers to watch.
// Nothing here depends on how fast they are.

#include <future>
#include <thread>

#include "coordinator/coordinator.h"
#include "rpc/server.h"
#include "support/basics.h"

namespace ebbkv::coordinator {
namespace {

// Hot regions would not be merged.
constexpr Millis kPause{10};

kv::Key KeyOf(std::string_view key) { return {kv::Keyspace::RawV1(), key}; }

// As `ebbkv serve` puts one together.
class Server {
 public:
  Server(const std::string& path, const std::string& join) {
    const Options options{.memory_bytes = 16 * kMiB, .reclaim = {.after = 2s}};
    node_ = ValueOrDie(
        kv::Node::Open(path, options, nullptr,
                       join.empty() ? kv::Node::Role::kAsStored : kv::Node::Role::kMember));
    node_->StartUpkeep();
    placement_ = ValueOrDie(placement::Placement::Open(*node_));
    coordinator_ = ValueOrDie(Coordinator::Open(*node_, *placement_, {.join = join}));
    coordinator_->AddRoutes(router_);
    grpc_ = ValueOrDie(rpc::Server::Start({.address = {"127.0.0.1", 0}}, router_));
    CHECK_OK(coordinator_->Start({grpc_->address(), grpc_->address()}, [] { return true; }));
  }
  Server(const Server&) = delete;
  ~Server() { coordinator_->Stop(); }

  std::string address() const { return grpc_->address().ToString(); }

  kv::Request Call(kv::Request request) {
    node_->keys().Call(request);
    return request;
  }

  absl::StatusOr<Stamp> TakeStamp() {
    std::promise<absl::StatusOr<Stamp>> promise;
    auto taken = promise.get_future();
    placement_->timestamps.Take(1000, [promise = std::move(promise)](const auto& last) mutable {
      promise.set_value(last);
    });
    return taken.get();
  }

  void AwaitHealth(int regions) {
    while (true) {
      const auto cluster = coordinator_->Describe(/*with_regions=*/false, 1s);
      if (cluster.ok() && cluster->trouble().empty() && cluster->region_count() >= regions) return;
      std::this_thread::sleep_for(10ms);
    }
  }

  int64_t CountRegions() {
    while (true) {
      std::this_thread::sleep_for(500ms);
      const auto cluster = coordinator_->Describe(/*with_regions=*/false, 1s);
      if (cluster.ok()) return cluster->region_count();
    }
  }

  // It may or may not have been done.
  void Operate(const v1::Operation& operation) {
    while (absl::IsAborted(coordinator_->Operate(operation).status())) {
      std::this_thread::sleep_for(10ms);
    }
  }

  void SplitAt(const std::string& key) {
    v1::Operation operation;
    operation.mutable_split()->set_key(key);
    while (!absl::IsAlreadyExists(coordinator_->Operate(operation).status())) {
      std::this_thread::sleep_for(10ms);
    }
  }

 private:
  std::unique_ptr<kv::Node> node_;
  std::unique_ptr<placement::Placement> placement_;
  std::unique_ptr<Coordinator> coordinator_;
  rpc::Router router_;
  std::unique_ptr<rpc::Server> grpc_;
};

// Adds one through WATCH, which a change of leader may foil, and checks the count.
void CountUp(Server& server, const kv::Key& key, const std::stop_token& stop,
             std::atomic<int>& calls) {
  int64_t acknowledged = 0;
  int64_t unknown = 0;
  for (; !stop.stop_requested(); ++calls) {
    std::this_thread::sleep_for(kPause);
    const kv::Request watch = server.Call({.commands = {kv::Watch{key}, kv::Get{key}}});
    if (!watch.status.ok()) continue;
    const int64_t value = watch.results[1].found ? std::stoll(watch.results[1].value) : 0;
    ASSERT_TRUE(acknowledged <= value && value <= acknowledged + unknown)
        << value << " after " << acknowledged;
    const absl::Status status =
        server.Call({.commands = {kv::Increment{key, 1}}, .guards = {*watch.results[0].guard}})
            .status;
    acknowledged += static_cast<int>(status.ok());
    unknown += static_cast<int>(absl::IsUnknown(status));
  }
  EXPECT_GT(acknowledged, 0);
}

// Two keys at the ends of the range, which no reader may find to differ.
void WriteAcross(Server& server, const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    std::this_thread::sleep_for(5 * kPause);
    server.Call({.commands = {kv::Increment{KeyOf("b"), 1}, kv::Increment{KeyOf("y"), 1}}});
  }
}

void ReadAcross(Server& server, const std::stop_token& stop) {
  Stamp newest;
  while (!stop.stop_requested()) {
    std::this_thread::sleep_for(kPause);
    const kv::Request count =
        server.Call({.commands = {kv::Count{{"\1fixed", "\1fixee"}}}, .divisible = true});
    if (count.status.ok()) ASSERT_EQ(count.results[0].number, 2);
    const kv::Request both = server.Call({.commands = {kv::Get{KeyOf("b")}, kv::Get{KeyOf("y")}}});
    if (both.status.ok()) ASSERT_EQ(both.results[0].value, both.results[1].value);
    if (const auto stamp = server.TakeStamp(); stamp.ok()) {
      ASSERT_GE(stamp->bits(), newest.bits() + 1000);
      newest = *stamp;
    }
  }
}

TEST(ThreadsTest, ClientsLoseNothingWhileANodeGrowsAndItsClusterSplitsMergesAndRestarts) {
  const TempDir temp;
  Server first(temp.path() + "/1", "");
  ASSERT_OK(
      first.Call({.commands = {kv::Put{KeyOf("fixed-1"), "v"}, kv::Put{KeyOf("fixed-2"), "v"}}})
          .status);
  std::optional<Server> second;
  std::optional<Server> third;
  std::atomic<int> calls = 0;
  std::vector<std::jthread> clients;
  for (const char* key : {"a", "m", "z"}) {
    clients.emplace_back(
        [&, key](const std::stop_token& stop) { CountUp(first, KeyOf(key), stop, calls); });
  }
  clients.emplace_back([&](const std::stop_token& stop) { ReadAcross(first, stop); });
  clients.emplace_back([&](const std::stop_token& stop) { WriteAcross(first, stop); });
  const auto settle = [&](int regions) {
    first.AwaitHealth(regions);
    for (const int enough = calls + 100; calls < enough && !HasFailure();) {
      std::this_thread::sleep_for(1ms);
    }
  };

  settle(1);
  second.emplace(temp.path() + "/2", first.address());
  third.emplace(temp.path() + "/3", second->address());
  settle(2);
  third->SplitAt("fixed-2");
  second->SplitAt("q");
  settle(4);
  v1::Operation operation;
  operation.mutable_transfer()->set_region(2);
  operation.mutable_transfer()->set_node(2);
  first.Operate(operation);
  settle(4);
  second.emplace(temp.path() + "/2", first.address());
  settle(4);
  operation.set_merge_region(2);
  // A new leader of placement forgets the request, and a second request may merge once more.
  while (third->CountRegions() == 4) first.Operate(operation);
  settle(0);
}

}  // namespace
}  // namespace ebbkv::coordinator
