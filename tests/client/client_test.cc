#include <kvrpcpb.pb.h>
#include <pdpb.pb.h>

#include <atomic>

#include "client/region_cache.h"
#include "support/grpc_test.h"
#include "tikv/errors.h"

namespace ebbkv::client {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

uint64_t RegionAt(const RegionCache& cache, std::string_view key,
                  Direction direction = Direction::kForward) {
  return cache.Find(key, direction).value_or(Location()).region_id;
}

TEST(RegionCacheTest, ABoundBelongsToTheRegionThatAWalkEnters) {
  RegionCache cache;
  cache.Insert({.range = {"b", "d"}, .region_id = 1});
  cache.Insert({.range = {"d", "f"}, .region_id = 2});
  std::string forward;
  std::string reverse;
  for (const char* key : {"a", "b", "c", "d", "e", "f", "g"}) {
    forward += std::to_string(RegionAt(cache, key));
    reverse += std::to_string(RegionAt(cache, key, Direction::kReverse));
  }
  EXPECT_EQ(forward, "0112200");
  EXPECT_EQ(reverse, "0011220");
}

TEST(RegionCacheTest, ANewRegionDisplacesOnlyThoseItOverlaps) {
  RegionCache cache;
  for (const char first : {'a', 'b', 'c', 'd'}) {
    cache.Insert({.range = {{first}, {static_cast<char>(first + 1)}}, .region_id = 1});
  }
  cache.Insert({.range = {"bb", "d"}, .region_id = 2});
  EXPECT_THAT((std::array{RegionAt(cache, "a"), RegionAt(cache, "b"), RegionAt(cache, "c"),
                          RegionAt(cache, "d")}),
              ElementsAre(1, 0, 2, 1));
}

// Gets meet `failures` in turn, and then succeed. Lookups are counted.
class ClientTest : public GrpcTest {
 protected:
  ClientTest() {
    using kvrpcpb::RawGetRequest, kvrpcpb::RawGetResponse;
    using pdpb::GetRegionRequest, pdpb::GetRegionResponse;
    served().router.Add<RawGetRequest, RawGetResponse>(
        "/tikvpb.Tikv/RawGet", rpc::Arity::kUnary, [this](auto& call) {
          const size_t turn = gets++;
          call.response.set_value("v");
          const absl::Status status = turn < failures.size() ? failures[turn] : absl::OkStatus();
          const bool as_region_error =
              tikv::RegionErrorIn(status) && tikv::Report(status, call.response);
          call.Reply(as_region_error ? absl::OkStatus() : status);
        });
    served().router.Add<GetRegionRequest, GetRegionResponse>(
        "/pdpb.PD/GetRegion", rpc::Arity::kUnary, [this](auto& call) {
          ++lookups;
          tikv::Describe(*served().placement->regions.Locate(call.request.region_key()),
                         *call.response.mutable_region());
          *call.response.mutable_leader() = call.response.region().peers(0);
          call.Reply();
        });
  }
  ~ClientTest() override { LosePower(); }

  placement::Route route() { return *served().placement->regions.Locate(""); }

  std::vector<absl::Status> failures;
  std::atomic<size_t> gets = 0;
  std::atomic<int> lookups = 0;
};

TEST_F(ClientTest, ARegionIsLookedUpOnce) {
  const RawKv db = Client();
  for (const char* key : {"a", "b", "c"}) ASSERT_OK(db.Put(key, "v", std::nullopt));
  EXPECT_EQ(lookups, 1);
}

TEST_F(ClientTest, AStaleRouteABusyNodeAndALostAnswerAreTriedAgain) {
  failures = {tikv::EpochNotMatch(route()), tikv::RegionNotFound(9), tikv::ServerIsBusy(),
              absl::UnavailableError("connection reset")};
  EXPECT_EQ(ValueOrDie(Client().Get("k")), "v");
  EXPECT_EQ(gets, 5);
  EXPECT_EQ(lookups, 5);
}

TEST_F(ClientTest, AWriteIsSentAgainOnlyIfItWasRefused) {
  std::atomic<int> puts = 0;
  served().router.Add<kvrpcpb::RawPutRequest, kvrpcpb::RawPutResponse>(
      "/tikvpb.Tikv/RawPut", rpc::Arity::kUnary, [&](auto& call) {
        const bool refused = ++puts == 1 && tikv::Report(tikv::ServerIsBusy(), call.response);
        call.Reply(refused ? absl::OkStatus() : absl::UnavailableError("connection reset"));
      });
  const absl::Status status = Client().Put("k", "v", std::nullopt);
  EXPECT_TRUE(absl::IsUnknown(status));
  EXPECT_THAT(status.message(), HasSubstr("may or may not"));
  EXPECT_EQ(puts, 2);
}

TEST_F(ClientTest, AWriteThatCouldNotBeSentIsNotInDoubt) {
  timeout = 3s;
  const RawKv db = Client();
  ASSERT_OK(db.Put("k", "v", std::nullopt));
  served().server.reset();
  EXPECT_TRUE(absl::IsUnavailable(db.Get("k").status()));
  EXPECT_TRUE(absl::IsUnavailable(db.Put("k", "v", std::nullopt)));
}

TEST_F(ClientTest, AScansPageEndsAfterALargeValue) {
  const RawKv db = Client();
  for (const char* key : {"a", "c", "e"}) ASSERT_OK(db.Put(key, "small", std::nullopt));
  for (const char* key : {"b", "d"}) ASSERT_OK(db.Put(key, std::string(kMiB, 'v'), std::nullopt));
  EXPECT_THAT(KeysOf(db, {.span = {.to = "z"}}), ElementsAre("a", "b", "c", "d", "e"));
  EXPECT_EQ(Requests(tikv::Method::kScan), 3);
}

TEST_F(ClientTest, WhatWouldFailAgainIsNotTriedAgain) {
  failures = {tikv::EntryTooLarge(1, route()), absl::DataLossError("damaged")};
  const RawKv db = Client();
  EXPECT_THAT(db.Get("k").status().message(), HasSubstr("too large"));
  EXPECT_TRUE(absl::IsDataLoss(db.Get("k").status()));
  EXPECT_EQ(gets, 2);
}

TEST_F(ClientTest, RetriesPauseAndEndWithTheTimeout) {
  failures.assign(100, tikv::ServerIsBusy());
  timeout = 3s;
  EXPECT_TRUE(absl::IsUnavailable(Client().Get("k").status()));
  EXPECT_LT(gets, 30);
}

TEST_F(ClientTest, ADeleteIsSplitByRegionAndSize) {
  const RawKv db = Client();
  std::vector<std::string> keys = {std::string(20, '\xff')};
  for (int i = 0; i < 1100; ++i) keys.push_back(std::to_string(i) + std::string(8000, 'k'));
  for (const std::string& key : {keys[0], keys[1], keys.back(), std::string("kept")}) {
    ASSERT_OK(db.Put(key, "v", std::nullopt));
  }
  ASSERT_OK(db.Delete(keys));
  EXPECT_THAT(KeysOf(db), ElementsAre("kept"));
}

TEST_F(ClientTest, AReverseScanFromARegionsFirstKeyStartsInTheOneBefore) {
  const std::string bound = route().published.end;
  for (const std::string& key : {std::string("a"), bound}) {
    ASSERT_OK(Client().Put(key, "v", std::nullopt));
  }
  EXPECT_THAT(KeysOf(Client(), {.span = {.to = bound}, .direction = Direction::kReverse}),
              ElementsAre("a"));
}

}  // namespace
}  // namespace ebbkv::client
