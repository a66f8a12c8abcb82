#include <functional>
#include <map>

#include "absl/strings/str_format.h"
#include "support/grpc_test.h"

// What needs a manual clock or a faulty disk. tests/clients has the rest of the protocol.
namespace ebbkv {
namespace {

using client::RawKv;
using query::Function;
using testing::ElementsAre;

// The parameter is the keyspace: none for API V1.
class RawExpiryTest : public GrpcTest, public testing::WithParamInterface<std::string> {
 protected:
  RawKv Db() { return Client(GetParam()); }
};

TEST_P(RawExpiryTest, AKeyGoesAtItsDeadlineToTheMillisecond) {
  const RawKv db = Db();
  ASSERT_OK(db.Put("k", "v", 1500ms));
  clock.Advance(1499ms);
  EXPECT_EQ(ValueOrDie(db.Ttl("k")), 1ms);
  EXPECT_THAT(KeysOf(db), ElementsAre("k"));
  clock.Advance(1ms);
  EXPECT_TRUE(absl::IsNotFound(db.Get("k").status()));
}

TEST_P(RawExpiryTest, HoweverAKeyWasSeenGoneItStaysGone) {
  const std::map<std::string, std::function<bool(const RawKv&)>> sees_it = {
      {"get", [](const RawKv& db) { return db.Get("k").ok(); }},
      {"ttl", [](const RawKv& db) { return db.Ttl("k").ok(); }},
      {"scan", [](const RawKv& db) { return !KeysOf(db).empty(); }},
      {"query", [](const RawKv& db) { return Ask(db, Function::kCount).count() > 0; }}};
  options.sync = SyncMode::kEverySecond;
  for (const auto& [name, sees] : sees_it) {
    SCOPED_TRACE(name);
    ASSERT_OK(Db().Put("k", "v", 1s));
    ASSERT_OK(node().RaiseFloorNow());
    EXPECT_TRUE(sees(Db()));
    clock.Advance(1s);
    EXPECT_FALSE(sees(Db()));
    clock.Step(-1h);
    LosePower();
    EXPECT_FALSE(Db().Get("k").ok());
  }
}

TEST_P(RawExpiryTest, TheBoundsOfQueriesAreInclusive) {
  const RawKv db = Db();
  for (const Millis ttl : {999ms, 1000ms, 1001ms}) {
    ASSERT_OK(db.Put(std::to_string(ttl.count()), "", ttl));
  }
  ASSERT_OK(db.Put("permanent", "", std::nullopt));

  v1::Query query;
  query.set_min_ttl_ms(1000);
  EXPECT_EQ(Ask(db, Function::kCount, query).count(), 3);
  query.set_max_ttl_ms(1000);
  EXPECT_EQ(Ask(db, Function::kCount, query).count(), 1);

  query.Clear();
  query.add_bounds_ms(1000);
  const v1::Answer histogram = Ask(db, Function::kExpiry, query);
  EXPECT_EQ(histogram.buckets(0).keys(), 2);
  EXPECT_EQ(histogram.buckets(1).keys(), 1);
  EXPECT_EQ(histogram.permanent().keys(), 1);
}

TEST_P(RawExpiryTest, DiskUseLevelsOffUnderSteadyWritesOfRisingKeys) {
  options.reclaim.after = 10s;
  const RawKv db = Db();
  for (int second = 0; second < 300; ++second) {
    ASSERT_OK(db.Put(absl::StrFormat("%05d", second), RandomBytes(random, 256 * kKiB), 20s));
    Idle(1s);
    if (second % 50 != 49) continue;
    const storage::AuditReport report = Audit();
    EXPECT_EQ(report.live_keys, 19);
    EXPECT_TRUE(report.within_promise());
    EXPECT_LT(report.usage.disk_bytes, 25 * kMiB) << "of " << second / 4 << " MiB written";
  }
}

INSTANTIATE_TEST_SUITE_P(BothApis, RawExpiryTest, testing::Values("", "DEFAULT"));

TEST_F(GrpcTest, ACoprocessorCallStopsAmongExpiredKeysButAScanGoesOn) {
  Load("dead", 300'000, 1, kv::Expiry::After(1s));
  Load("live", 2, 1);
  clock.Advance(1s);
  EXPECT_THAT(KeysOf(Client(), {.limit = 2}), ElementsAre("live0000000", "live0000001"));
  EXPECT_EQ(Requests(tikv::Method::kScan), 1);
  EXPECT_EQ(Ask(Client(), Function::kCount).count(), 2);
  EXPECT_GT(Requests(tikv::Method::kCoprocessor), 2) << "more than one for each region";
}

}  // namespace
}  // namespace ebbkv
