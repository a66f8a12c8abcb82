#include "placement/placement.h"

#include <future>

#include "support/node_test.h"

namespace ebbkv::placement {
namespace {

class PlacementTest : public NodeTest {
 protected:
  Placement& placement() {
    if (placement_ == nullptr) placement_ = ValueOrDie(Placement::Open(node()));
    return *placement_;
  }
  Keyspaces& keyspaces() { return placement().keyspaces; }

  void LosePower() {
    placement_.reset();
    Restart(Crash::kPowerLoss);
    clock.Advance(1ms);
  }

  absl::StatusOr<Stamp> Take(int64_t count) {
    std::promise<absl::StatusOr<Stamp>> outcome;
    auto taken = outcome.get_future();
    placement().timestamps.Take(count, [outcome = std::move(outcome)](const auto& last) mutable {
      outcome.set_value(last);
    });
    return taken.get();
  }

  absl::Status Put(uint32_t keyspace) {
    kv::Request write;
    write.commands.emplace_back(kv::Put{{kv::Keyspace::RawV2(keyspace), "k"}, "v"});
    Keyspaces::GuardWrite(keyspace, write);
    node().region().Call(write);
    return write.status;
  }

 private:
  std::unique_ptr<Placement> placement_;
};

TEST_F(PlacementTest, TimestampsRiseThroughPowerLossesAndClockSteps) {
  options.sync = SyncMode::kEverySecond;
  uint64_t newest = 0;
  for (int round = 0; round < 300; ++round) {
    if (random() % 10 == 0) clock.Step(-Millis(random() % 100'000));
    if (random() % 30 == 0) LosePower();
    placement();
    clock.Advance(Millis(1 + random() % 40));
    const int64_t count = random() % 2 == 0 ? 1 : TimestampOracle::kMaxCount;
    const Stamp last = ValueOrDie(Take(count));
    ASSERT_GT(last.bits() - count + 1, newest) << "round " << round;
    ASSERT_GE(last.counter() + 1, count) << "a batch must lie within one millisecond";
    ASSERT_GE(last.time(), node().Now() - TimestampOracle::kMaxLag);
    newest = last.bits();
  }
}

TEST_F(PlacementTest, TimestampsShareSyncs) {
  placement();
  clock.Advance(1s);
  const int64_t before = disk.syncs();
  for (int i = 0; i < 1000; ++i) ASSERT_OK(Take(10).status());
  EXPECT_EQ(disk.syncs() - before, 1);
}

TEST_F(PlacementTest, AClockThatStandsStillEndsInAnErrorNotARepeat) {
  placement();
  clock.Advance(1s);
  ASSERT_OK(Take(TimestampOracle::kMaxCount).status());
  EXPECT_TRUE(absl::IsUnavailable(Take(TimestampOracle::kMaxCount).status()));
}

TEST_F(PlacementTest, TheClusterKeepsItsId) {
  const uint64_t id = placement().members.cluster();
  EXPECT_NE(id, 0);
  LosePower();
  EXPECT_EQ(placement().members.cluster(), id);
}

TEST_F(PlacementTest, KeyspaceChangesSurviveAPowerLossInEverySyncMode) {
  options.sync = SyncMode::kEverySecond;
  EXPECT_EQ(ValueOrDie(keyspaces().Create("kept", 5s)).id, 16);
  EXPECT_EQ(ValueOrDie(keyspaces().Create("dropped", std::nullopt)).id, 17);
  LosePower();
  ASSERT_OK(keyspaces().Drop("dropped"));
  LosePower();
  EXPECT_EQ(ValueOrDie(keyspaces().Find("kept")).default_ttl, 5s);
  EXPECT_TRUE(absl::IsNotFound(keyspaces().Find(17).status()));
  EXPECT_EQ(ValueOrDie(keyspaces().Create("dropped", std::nullopt)).id, 18);
}

TEST_F(PlacementTest, AWriteThatRacesWithADropLeavesNothing) {
  const uint32_t id = ValueOrDie(keyspaces().Create("app", std::nullopt)).id;
  ASSERT_OK(Put(id));
  EXPECT_EQ(Audit().live_keys, 1);
  ASSERT_OK(keyspaces().Drop("app"));
  EXPECT_TRUE(absl::IsAborted(Put(id)));
  EXPECT_EQ(Audit().live_keys, 0);
}

TEST_F(PlacementTest, AKeyspaceThatCouldNotBeStoredDoesNotExist) {
  placement();
  disk.SetFreeBytes(0);
  EXPECT_FALSE(keyspaces().Create("app", std::nullopt).ok());
  EXPECT_TRUE(absl::IsNotFound(keyspaces().Find("app").status()));
}

}  // namespace
}  // namespace ebbkv::placement
