// What the dashboard shows of a store, beside what then happens to it.

#include "absl/strings/str_cat.h"
#include "support/node_test.h"

namespace ebbkv {
namespace {

using kv::Expiry;
using kv::Keyspace;

class EstimateTest : public NodeTest {
 protected:
  static constexpr int kValueBytes = 10'000;

  storage::Estimate Estimate() { return node().TakeEstimate().value(); }

  void Put(const Keyspace& keyspace, std::string_view prefix, int megabytes, Expiry expiry = {}) {
    for (int i = 0; i < megabytes * 1'000'000 / kValueBytes; ++i) {
      kv::Request put{
          .commands = {
              kv::Put{{keyspace, absl::StrCat(prefix, i)}, std::string(kValueBytes, 'v'), expiry}}};
      node().keys().Call(put);
      ASSERT_TRUE(put.status.ok());
    }
  }

  storage::Estimate::KeyspaceUsage UsageOf(const Keyspace& keyspace) {
    const std::vector<Millis> spans = {1min, 2h};
    return Estimate().ByKeyspace(spans).at(storage::TagOf(keyspace.StoredKey("")));
  }

  static auto AboutMegabytes(int count) {
    return testing::AllOf(testing::Ge(count * 900'000), testing::Le(count * 1'100'000));
  }
};

class KeyspaceEstimateTest : public EstimateTest, public testing::WithParamInterface<bool> {};
INSTANTIATE_TEST_SUITE_P(Flushed, KeyspaceEstimateTest, testing::Bool());

TEST_P(KeyspaceEstimateTest, KeyspacesAreToldApart) {
  options.memory_bytes = kGiB;
  options.reclaim.enabled = false;
  const Keyspace cache = Keyspace::RawV2(16);
  const Keyspace logins = Keyspace::RawV2(17);
  Put(Keyspace::RawV1(), "kept", 2);
  Put(cache, "old", 3, Expiry::After(1s));
  Put(cache, "recent", 1, Expiry::After(50s));
  Put(cache, "soon", 2, Expiry::After(90s));
  Put(logins, "later", 4, Expiry::After(1h));
  if (GetParam()) Flush();
  ASSERT_EQ(Estimate().census().rows().size(), GetParam() ? 1 : 0);
  clock.Advance(1min);

  using testing::ElementsAre;
  using testing::FieldsAre;
  const auto mb = AboutMegabytes;
  EXPECT_THAT(UsageOf(Keyspace::RawV1()), FieldsAre(mb(2), 0, 0, ElementsAre(0, 0)));
  EXPECT_THAT(UsageOf(cache), FieldsAre(mb(2), mb(4), mb(3), ElementsAre(mb(2), mb(2))));
  EXPECT_THAT(UsageOf(logins), FieldsAre(mb(4), 0, 0, ElementsAre(0, mb(4))));
}

TEST_F(EstimateTest, OverwritesAreChargedToTheirOwnKeyspace) {
  options.reclaim.enabled = false;
  options.memory_bytes = kGiB;
  Put(Keyspace::RawV1(), "k", 10);
  Put(Keyspace::RawV2(16), "k", 10);
  Flush();
  Put(Keyspace::RawV2(16), "k", 10);
  Flush();
  EXPECT_EQ(UsageOf(Keyspace::RawV1()).dead_bytes, 0);
  EXPECT_NEAR(UsageOf(Keyspace::RawV2(16)).dead_bytes, 10'000'000, 3'000'000);
}

// As when a replica leaves the node.
TEST_F(EstimateTest, ADeletedRangeDoesNotTakeItsNeighboursWithIt) {
  options.reclaim.enabled = false;
  options.memory_bytes = kGiB;
  const Keyspace logins = Keyspace::RawV2(16);
  for (const char* prefix : {"session:eu:", "session:uk:", "session:us:"}) Put(logins, prefix, 10);
  Flush();
  kv::Request removal{.commands = {kv::DeleteRange{logins.Range("session:uk:")}}};
  node().keys().Call(removal);
  Flush();
  EXPECT_NEAR(UsageOf(logins).dead_bytes, 10'000'000, 3'000'000);
  EXPECT_NEAR(UsageOf(logins).live_bytes, 20'000'000, 3'000'000);
}

TEST_F(EstimateTest, TheDiskFallsAsForecastOnceWritesStop) {
  Load("short", 3000, kValueBytes, Expiry::After(2min));
  Load("long", 3000, kValueBytes, Expiry::After(1h));
  Flush();
  const storage::Estimate forecast = Estimate();
  EXPECT_THAT(forecast.DiskAfter(1min).least, AboutMegabytes(60));
  EXPECT_THAT(forecast.DiskAfter(3min).least, AboutMegabytes(30));
  Idle(3min);
  const auto [least, most] = forecast.DiskAfter(3min);
  EXPECT_THAT(Audit().usage.disk_bytes, testing::AllOf(testing::Ge(least), testing::Le(most)));
  EXPECT_LE(Audit().usage.disk_bytes, least * 13 / 10);
}

TEST_F(EstimateTest, UnderSteadyWritesTheForecastLevelsOffAboveTheLiveData) {
  int seconds = 0;
  const auto write_for = [&](int more_seconds) {
    for (const int end = seconds + more_seconds; seconds < end; ++seconds) {
      Load(absl::StrCat("at", seconds, ":"), 20, kValueBytes, Expiry::After(3min));
      Idle(1s);
    }
  };
  write_for(60);
  const storage::Estimate forecast = Estimate();
  const auto [least, most] = forecast.DiskAfter(5min);
  EXPECT_NEAR(forecast.DiskAfter(24h).most, most, 1'000'000);

  write_for(300);
  const Usage usage = Audit().usage;
  EXPECT_THAT(usage.live_bytes, AboutMegabytes(36));
  EXPECT_LT(least, usage.live_bytes / 4);
  EXPECT_GE(most, usage.disk_bytes);
  EXPECT_LE(most, usage.disk_bytes * 3 / 2);
}

}  // namespace
}  // namespace ebbkv
