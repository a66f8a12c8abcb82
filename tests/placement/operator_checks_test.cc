#include "placement/operator_checks.h"

#include "placement/scheduler_fixture.h"

namespace ebbkv::placement {
namespace {

using enum absl::StatusCode;

auto Refused(absl::StatusCode code, const std::string& words) {
  return testing::AllOf(testing::Property(&absl::Status::code, code),
                        testing::Property(&absl::Status::message, testing::HasSubstr(words)));
}

class OperatorChecksTest : public SchedulerFixture {
 protected:
  OperatorChecksTest() {
    AddNodes(3);
    AddRegions(3, {1, 2, 3});
    state.regions[2].is_placement = true;
  }

  absl::Status Drain(NodeId id) {
    MeasureDisks();
    return CheckDrain(state, policy, id);
  }
  absl::Status Remove(NodeId id) { return CheckRemove(state, policy, id); }
  absl::Status Split(RegionId id) { return CheckSplit(state, policy, id); }
  absl::Status Merge(RegionId id) { return CheckMerge(state, policy, id); }
  absl::Status Transfer(RegionId id, NodeId to) { return CheckTransfer(state, policy, id, to); }
};

TEST_F(OperatorChecksTest, UnknownIdsPointToTheLists) {
  for (const absl::Status& status : {Drain(9), Remove(9), Transfer(1, 9)}) {
    EXPECT_THAT(status, Refused(kNotFound, "ebbkv node list"));
  }
  for (const absl::Status& status : {Split(9), Merge(9), Transfer(9, 1)}) {
    EXPECT_THAT(status, Refused(kNotFound, "ebbkv region list"));
  }
}

TEST_F(OperatorChecksTest, EveryNodeButTheLastMayBeDrained) {
  for (const NodeId id : {1, 2}) {
    EXPECT_OK(Drain(id));
    node(id).intent = Intent::kDrain;
  }
  EXPECT_THAT(Drain(3), Refused(kFailedPrecondition, "no node but node 3"));
  node(1).intent = Intent::kRemove;
  EXPECT_THAT(Drain(1), Refused(kFailedPrecondition, "has been removed"));
}

TEST_F(OperatorChecksTest, ADrainThatWouldLoseAMajorityNeedsAnotherNode) {
  KillFor(2, 1h);
  EXPECT_THAT(Drain(3), Refused(kFailedPrecondition, "bring back node 2"));
  EXPECT_OK(Drain(2));
  AddNode();
  EXPECT_OK(Drain(3));
  node(3).intent = Intent::kDrain;
  ASSERT_TRUE(Settle());
  EXPECT_EQ(ReplicasOn(3), 0);
}

TEST_F(OperatorChecksTest, ADrainNeedsRoom) {
  FillDisk(AddNode(), 999 * kGiB);
  EXPECT_THAT(Drain(3), Refused(kResourceExhausted, "has room for the replica of region 1"));
  for (const NodeId id : {1, 2, 4}) FillDisk(id, 992 * kGiB - 300 * kMiB);
  EXPECT_THAT(Drain(3), Refused(kResourceExhausted, "to move"));
}

TEST_F(OperatorChecksTest, OnlyAnEmptyOrSilentNodeMayBeRemoved) {
  EXPECT_OK(Remove(AddNode()));
  EXPECT_THAT(Remove(3), Refused(kFailedPrecondition, "ebbkv node drain 3"));
  KillFor(3, 1min);
  EXPECT_OK(Remove(3));
  node(3).intent = Intent::kRemove;
  ASSERT_TRUE(Settle());
  EXPECT_EQ(ReplicasOn(3), 0);
}

TEST_F(OperatorChecksTest, ANodeThatAMajorityNeedsBackIsNotRemoved) {
  KillFor(2, 1h);
  KillFor(3, 1h);
  EXPECT_THAT(Remove(3), Refused(kFailedPrecondition, "bring back node 2 or 3"));
}

TEST_F(OperatorChecksTest, ASplitNeedsAnIdleRegionOfKeysWithALeader) {
  EXPECT_OK(Split(1));
  EXPECT_THAT(Split(3), Refused(kFailedPrecondition, "placement group"));
  state.regions[0].changing = true;
  EXPECT_THAT(Split(1), Refused(kUnavailable, "being changed"));
  state.regions[1].leader = kNoNode;
  EXPECT_THAT(Split(2), Refused(kUnavailable, "no leader"));
}

TEST_F(OperatorChecksTest, AMergeNeedsANeighbourAndAResultThatLasts) {
  EXPECT_OK(Merge(1));
  EXPECT_THAT(Merge(2), Refused(kFailedPrecondition, "is the last"));
  EXPECT_THAT(Merge(3), Refused(kFailedPrecondition, "placement group"));
  state.regions[1].load = policy.hot_load;
  EXPECT_THAT(Merge(1), Refused(kFailedPrecondition, "hot region"));
  ++state.regions[1].bytes;
  EXPECT_THAT(Merge(1), Refused(kFailedPrecondition, "split again"));
}

TEST_F(OperatorChecksTest, AMergeNeedsEveryVoterAndRoomToMeet) {
  state.regions[1].replicas[2].node = AddNode();
  EXPECT_OK(Merge(1));
  node(3).free_bytes = 0;
  EXPECT_THAT(Merge(1), Refused(kResourceExhausted, "meet on node 3"));
  KillFor(4, 1min);
  EXPECT_THAT(Merge(1), Refused(kUnavailable, "bring back node 4"));
}

TEST_F(OperatorChecksTest, TheLeadGoesOnlyToALiveVoterThatIsUp) {
  EXPECT_OK(Transfer(1, 1));
  EXPECT_OK(Transfer(1, 2));
  EXPECT_THAT(Transfer(1, AddNode()), Refused(kFailedPrecondition, "has no voter"));
  state.regions[0].replicas[1].caught_up = false;
  EXPECT_THAT(Transfer(1, 2), Refused(kUnavailable, "behind"));
  node(3).intent = Intent::kDrain;
  EXPECT_THAT(Transfer(1, 3), Refused(kFailedPrecondition, "not Up"));
}

}  // namespace
}  // namespace ebbkv::placement
