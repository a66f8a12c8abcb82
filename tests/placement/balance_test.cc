#include "placement/scheduler_fixture.h"

namespace ebbkv::placement {
namespace {

using testing::AllOf;
using testing::AnyOf;
using testing::ElementsAre;
using testing::Ge;
using testing::IsEmpty;
using testing::Le;
using testing::SizeIs;

auto Between(int64_t least, int64_t most) { return AllOf(Ge(least), Le(most)); }

using SpreadTest = SchedulerFixture;

TEST_F(SpreadTest, VotersEndInDifferentZones) {
  AddNodesInZones("aaabc");
  AddRegions(9, {1, 2, 3});
  ASSERT_TRUE(Settle());
  EXPECT_EQ(ReplicasOn(4), 9);
  EXPECT_EQ(ReplicasOn(5), 9);
  EXPECT_EQ(ReplicasOn(1), 3);
}

TEST_F(SpreadTest, AWiderLevelCountsFirstAndHostsLast) {
  AddNodes(2, {"east", "a", "h1"});
  AddNode({"east", "a", "h2"});
  AddNodes(2, {"west", "a", "h1"});
  AddRegion({1, 2, 3});
  ASSERT_TRUE(Settle());
  EXPECT_THAT(NodesOf(0), ElementsAre(AnyOf(1, 2), 3, AnyOf(4, 5)));
}

TEST_F(SpreadTest, RepairWaitsForTheRightZoneRatherThanMoveTwice) {
  AddNodesInZones("abccaa");
  AddRegions(12, {1, 2, 3});
  KillFor(3, 1h);
  for (int tick = 0; tick < 100; ++tick) {
    for (const Step& step : Tick()) {
      if (step.leaving == 3) EXPECT_EQ(step.node, 4);
    }
  }
  EXPECT_EQ(ReplicasOn(4), 12);
}

TEST_F(SpreadTest, ALostZoneIsCoveredElsewhereAndUsedAgainOnItsReturn) {
  AddNodesInZones("aabc");
  AddRegions(4, {1, 3, 4});
  Kill(4);
  ASSERT_TRUE(Settle());
  EXPECT_EQ(ReplicasOn(4), 0);
  Revive(4);
  Advance();
  ASSERT_TRUE(Settle());
  EXPECT_EQ(ReplicasOn(4), 4);
}

using BalanceTest = SchedulerFixture;

TEST_F(BalanceTest, NewNodesGetTheirShareWithFewMovesToSpare) {
  AddNodes(6);
  AddRegions(60, {1, 2, 3});
  ASSERT_TRUE(Settle());
  for (NodeId id = 1; id <= 6; ++id) {
    EXPECT_THAT(ReplicasOn(id), Between(29, 31));
    EXPECT_THAT(LeadersOn(id), Between(9, 11));
  }
  EXPECT_LE(sent(Action::kAddLearner), 110) << "90 are needed, and a tenth of steps are lost";
}

TEST_F(BalanceTest, BytesFollowTheSizeOfTheDisk) {
  policy.replicas = 1;
  AddNode({}, 100 * kGiB);
  AddNode({}, 300 * kGiB);
  AddRegions(40, {1});
  ASSERT_TRUE(Settle());
  EXPECT_THAT(ReplicasOn(1), Between(10, 11));
}

TEST_F(BalanceTest, ANearlyFullNodeIsGivenOnlyWhatFits) {
  AddNodes(4);
  AddRegions(40, {1, 2, 3});
  FillDisk(4, 991 * kGiB);
  ASSERT_TRUE(Settle());
  EXPECT_THAT(ReplicasOn(4), Between(1, 8));
}

TEST_F(BalanceTest, ANodeThatHasNotReportedItsDiskNeitherGetsNorGives) {
  AddNodes(4);
  AddRegion({1, 2, 3});
  node(1).capacity_bytes = 0;
  AddNode({}, 0);
  EXPECT_THAT(Plan(), IsEmpty());
}

TEST_F(BalanceTest, LeadersGatherInThePreferredZoneAndBalanceThere) {
  policy.leader_zone = "d";
  AddNodesInZones("abcdd");
  AddRegions(12, {1, 2, 3});
  ASSERT_TRUE(Settle());
  EXPECT_EQ(LeadersOn(4), 6);
  EXPECT_EQ(LeadersOn(5), 6);
}

TEST_F(BalanceTest, ARetiringNodeKeepsItsReplicasAndLeadsNoneUntilItIsBack) {
  AddNodesInZones("abc");
  policy.leader_zone = "a";
  AddRegions(40, {1, 2, 3});
  node(1).retiring = true;
  ASSERT_TRUE(Settle());
  EXPECT_EQ(LeadersOn(1), 0);
  EXPECT_EQ(ReplicasOn(1), 40);
  node(1).retiring = false;
  ASSERT_TRUE(Settle());
  EXPECT_EQ(LeadersOn(1), 40);
}

TEST_F(BalanceTest, APreferredZoneWithNoNodesChangesNothing) {
  policy.leader_zone = "z";
  AddNodesInZones("abc");
  AddRegions(9, {1, 2, 3});
  ASSERT_TRUE(Settle());
  EXPECT_EQ(LeadersOn(1), 3);
}

TEST_F(BalanceTest, ChangesOfLeaderAreBounded) {
  AddNodes(3);
  AddRegions(90, {1, 2, 3});
  EXPECT_THAT(Plan(), SizeIs(policy.max_quick_steps));
  Send(Plan());
  EXPECT_THAT(Plan(), IsEmpty());
}

class HotRegionTest : public SchedulerFixture {
 protected:
  size_t CountHotLeaders() const {
    std::set<NodeId> leaders;
    for (const Region& region : state.regions) {
      if (region.load >= policy.hot_load) leaders.insert(region.leader);
    }
    return leaders.size();
  }
};

TEST_F(HotRegionTest, LeadersPartWithoutCopyingWhereTheyCan) {
  AddNodes(3);
  AddRegions(3, {1, 2, 3}, 128 * kMiB, 2000);
  AddRegions(3, {2, 1, 3});
  AddRegions(3, {3, 1, 2});
  ASSERT_TRUE(Settle());
  EXPECT_EQ(CountHotLeaders(), 3);
  EXPECT_EQ(sent(Action::kAddLearner), 0);
}

TEST_F(HotRegionTest, ReplicasMoveWhenEveryVoterIsHot) {
  AddNodes(6);
  AddRegions(6, {1, 2, 3}, 128 * kMiB, 2000);
  AddRegions(6, {4, 5, 6});
  ASSERT_TRUE(Settle());
  EXPECT_EQ(CountHotLeaders(), 6);
}

TEST_F(HotRegionTest, AVeryHotRegionIsSplitAndItsPartsSpread) {
  AddNodes(4);
  AddRegion({1, 2, 3}, 8 * kMiB, 12'000);
  EXPECT_THAT(Plan(), ElementsAre(Step{1, Action::kSplitByLoad}));
  ASSERT_TRUE(Settle());
  EXPECT_THAT(state.regions, SizeIs(4));
  EXPECT_EQ(CountHotLeaders(), 4);
  EXPECT_EQ(sent(Action::kMerge), 0);
}

TEST_F(HotRegionTest, ASplitByLoadWaitsForFreshFigures) {
  AddNodes(3);
  AddRegion({1, 2, 3}, 8 * kMiB, 12'000).age = 1s;
  EXPECT_THAT(Plan(), IsEmpty());
}

TEST_F(HotRegionTest, OneHotKeyIsNeitherSplitNorPassedAround) {
  AddNodes(5);
  AddRegion({1, 2, 3}, 1024, 50'000).indivisible = true;
  EXPECT_THAT(Plan(), IsEmpty());
}

}  // namespace
}  // namespace ebbkv::placement
