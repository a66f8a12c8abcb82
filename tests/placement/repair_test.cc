#include "placement/scheduler_fixture.h"

namespace ebbkv::placement {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::Field;
using testing::IsEmpty;
using testing::SizeIs;

using RepairTest = SchedulerFixture;

TEST_F(RepairTest, ALoneNodeGrowsToThreeVotersAsNodesJoin) {
  AddNode();
  AddRegion({1}).is_placement = true;
  AddRegion({1});
  EXPECT_THAT(Plan(), IsEmpty());
  for (const size_t voters : {2, 3, 3}) {
    AddNode();
    ASSERT_TRUE(Settle());
    EXPECT_THAT(state.regions, Each(Field(&Region::replicas, SizeIs(voters))));
  }
}

TEST_F(RepairTest, ANodeIsReplacedOnlyOnceItStaysDown) {
  AddNodes(4);
  AddRegion({1, 2, 3});
  KillFor(3, policy.down_after - 1ms);
  EXPECT_THAT(Plan(), IsEmpty());
  KillFor(3, policy.down_after);
  EXPECT_THAT(Plan(), ElementsAre(Step{1, Action::kAddLearner, 4, /*leaving=*/3}));
  ASSERT_TRUE(Settle());
  EXPECT_THAT(NodesOf(0), ElementsAre(1, 2, 4));
}

TEST_F(RepairTest, ADownVoterStaysWhenNoNodeCanReplaceIt) {
  AddNodes(3);
  AddRegions(4, {1, 2, 3});
  Kill(1);
  ASSERT_TRUE(Settle());
  EXPECT_EQ(ReplicasOn(1), 4);
  EXPECT_EQ(LeadersOn(2), 2);
}

TEST_F(RepairTest, ARegionWithNoMajorityIsLeftAlone) {
  AddNodes(5);
  AddRegion({1, 2, 3}, 900 * kMiB);
  KillFor(2, 1h);
  KillFor(3, 1h);
  EXPECT_THAT(Plan(), IsEmpty());
}

TEST_F(RepairTest, ARegionThatIsChangingIsLeftAlone) {
  AddNodes(3);
  AddRegion({1}).changing = true;
  EXPECT_THAT(Plan(), IsEmpty());
}

TEST_F(RepairTest, AVoterOnAnUnlistedNodeIsReplaced) {
  AddNodes(3);
  AddRegion({1, 2, 3}).replicas[2].node = 99;
  EXPECT_THAT(Schedule(state, policy),
              ElementsAre(Step{1, Action::kAddLearner, 3, /*leaving=*/99}));
}

TEST_F(RepairTest, DeadNodesComeBeforeDrainsAndDrainsBeforeMissingVoters) {
  policy.max_snapshots = 1;
  AddNodes(5);
  AddRegion({1, 2});
  AddRegion({1, 2, 4});
  AddRegion({1, 2, 5});
  node(4).intent = Intent::kDrain;
  KillFor(5, 1h);
  std::vector<RegionId> order;
  for (int tick = 0; tick < 100; ++tick) {
    for (const Step& step : Tick()) {
      if (step.action == Action::kAddLearner && !std::ranges::contains(order, step.region)) {
        order.push_back(step.region);
      }
    }
  }
  EXPECT_THAT(order, ElementsAre(3, 2, 1));
}

TEST_F(RepairTest, ADrainedNodeEmptiesAndMayThenBecomeATombstone) {
  AddNodes(4);
  AddRegions(20, {1, 2, 3});
  state.regions[0].is_placement = true;
  node(1).intent = Intent::kDrain;
  EXPECT_THAT(DrainedNodes(state, policy), IsEmpty());
  ASSERT_TRUE(Settle());
  EXPECT_EQ(ReplicasOn(4), 20);
  EXPECT_THAT(DrainedNodes(state, policy), ElementsAre(1));

  state.regions[0].sent = Step{1, Action::kAddLearner, 1};
  EXPECT_THAT(DrainedNodes(state, policy), IsEmpty());
}

TEST_F(RepairTest, DrainingCanShrinkAClusterToOneNode) {
  AddNodes(3);
  AddRegion({1, 2, 3});
  node(1).intent = node(2).intent = Intent::kDrain;
  ASSERT_TRUE(Settle());
  EXPECT_THAT(NodesOf(0), ElementsAre(3));
}

TEST_F(RepairTest, AMoveBetweenTwoNodesThatAreBothDrainedStillEnds) {
  policy.replicas = 1;
  AddNodes(3);
  AddRegion({1, 2}).leaving = 1;
  node(1).intent = node(2).intent = Intent::kDrain;
  ASSERT_TRUE(Settle());
  EXPECT_THAT(NodesOf(0), ElementsAre(3));
}

TEST_F(RepairTest, ADrainWaitsRatherThanLoseTheMajority) {
  AddNodes(3);
  AddRegion({1, 2, 3});
  KillFor(2, 1h);
  node(3).intent = Intent::kDrain;
  EXPECT_THAT(Plan(), IsEmpty());
  Revive(2);
  ASSERT_TRUE(Settle());
  EXPECT_THAT(NodesOf(0), ElementsAre(1, 2));
}

TEST_F(RepairTest, ADrainWaitsForRoom) {
  AddNodes(4);
  AddRegion({1, 2, 3});
  FillDisk(4, 995 * kGiB);
  node(3).intent = Intent::kDrain;
  EXPECT_THAT(Plan(), IsEmpty());
  FillDisk(4, 950 * kGiB);
  ASSERT_TRUE(Settle());
  EXPECT_THAT(NodesOf(0), ElementsAre(1, 2, 4));
}

TEST_F(RepairTest, VotersFollowThePolicyUpAndDown) {
  AddNodes(6);
  AddRegions(6, {1, 2, 3});
  for (const int replicas : {5, 1, 3}) {
    policy.replicas = replicas;
    ASSERT_TRUE(Settle());
    EXPECT_THAT(state.regions, Each(Field(&Region::replicas, SizeIs(replicas))));
  }
}

TEST_F(RepairTest, SnapshotsAreBoundedForSenderAndReceiver) {
  AddNodes(3);
  AddRegions(50, {1});
  EXPECT_THAT(Plan(), SizeIs(policy.max_snapshots));
  Send(Plan());
  EXPECT_THAT(Plan(), IsEmpty());

  state.regions.clear();
  AddRegions(25, {1, 2});
  AddRegions(25, {2, 1});
  EXPECT_THAT(Plan(), SizeIs(policy.max_snapshots));
}

// Node 4 has a learner, which is to replace the leader on node 1.
class HalfDoneMoveTest : public SchedulerFixture {
 protected:
  HalfDoneMoveTest() {
    AddNodes(4);
    AddRegion({1, 2, 3}).leaving = 1;
    region().replicas.push_back({.node = 4, .voter = false});
  }
  Region& region() { return state.regions[0]; }
  Replica& newcomer() { return region().replicas[3]; }
};

TEST_F(HalfDoneMoveTest, IsFinishedFromTheStateAlone) {
  newcomer().caught_up = false;
  EXPECT_THAT(Plan(), IsEmpty());
  newcomer().caught_up = true;
  EXPECT_THAT(Plan(), ElementsAre(Step{1, Action::kPromote, 4}));
  newcomer().voter = true;
  EXPECT_THAT(Plan(), ElementsAre(Step{1, Action::kTransferLeader, 2}));
  region().leader = 2;
  EXPECT_THAT(Plan(), ElementsAre(Step{1, Action::kDemote, 1}));
  region().replicas[0].voter = false;
  EXPECT_THAT(Plan(), ElementsAre(Step{1, Action::kRemove, 1}));
}

TEST_F(HalfDoneMoveTest, IsUndoneIfTheHintIsLost) {
  region().leaving = kNoNode;
  EXPECT_THAT(Plan(), ElementsAre(Step{1, Action::kRemove, 4}));
}

TEST_F(HalfDoneMoveTest, IsUndoneIfTheNewNodeFallsSilent) {
  KillFor(4, policy.suspect_after);
  EXPECT_THAT(Plan(), ElementsAre(Step{1, Action::kRemove, 4}));
}

TEST_F(HalfDoneMoveTest, IsUndoneIfTheNewNodeRunsOutOfSpace) {
  newcomer().caught_up = false;
  FillDisk(4, 999 * kGiB);
  EXPECT_THAT(Plan(), ElementsAre(Step{1, Action::kRemove, 4}));
}

TEST_F(HalfDoneMoveTest, ReplacesAVoterThatDiesMeanwhileInstead) {
  newcomer().voter = true;
  KillFor(3, policy.suspect_after);
  EXPECT_THAT(Plan(), IsEmpty());
  ASSERT_TRUE(Settle());
  EXPECT_THAT(NodesOf(0), ElementsAre(1, 2, 4));
  EXPECT_EQ(sent(Action::kAddLearner), 0);
}

}  // namespace
}  // namespace ebbkv::placement
