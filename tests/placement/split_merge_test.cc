#include "placement/scheduler_fixture.h"

namespace ebbkv::placement {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::Field;
using testing::IsEmpty;
using testing::SizeIs;

class SplitMergeTest : public SchedulerFixture {
 protected:
  SplitMergeTest() { AddNodesInZones("abc"); }
};

TEST_F(SplitMergeTest, ALargeRegionIsSplitUntilItsPartsFit) {
  AddRegion({1, 2, 3}, 2 * kGiB);
  ASSERT_TRUE(Settle());
  EXPECT_THAT(state.regions, Each(Field(&Region::bytes, policy.region_bytes)));
}

TEST_F(SplitMergeTest, RegionsStillSplitWhileANodeIsDown) {
  AddRegion({1, 2, 3}, 300 * kMiB);
  KillFor(3, 1h);
  EXPECT_THAT(Plan(), ElementsAre(Step{1, Action::kSplitBySize}));
}

TEST_F(SplitMergeTest, ThePlacementGroupIsNeverSplitOrMerged) {
  AddRegion({1, 2, 3}, 0);
  AddRegion({2, 1, 3}, 0).is_placement = true;
  AddRegion({3, 1, 2}, 0);
  EXPECT_THAT(Plan(), ElementsAre(Step{.region = 1, .action = Action::kMerge, .right = 3}));
  state.regions[1].bytes = kGiB;
  state.regions[1].load = 100'000;
  ASSERT_TRUE(Settle());
  EXPECT_THAT(state.regions, SizeIs(2));
}

TEST_F(SplitMergeTest, RegionsEmptiedByExpiryMergeAcrossNodes) {
  AddNodesInZones("abcabc");
  AddRegions(32, {1, 2, 3});
  ASSERT_TRUE(Settle());
  for (Region& region : state.regions) region.bytes = kMiB;
  ASSERT_TRUE(Settle());
  ASSERT_THAT(state.regions, SizeIs(1));
  EXPECT_EQ(state.regions[0].bytes, 32 * kMiB);
}

TEST_F(SplitMergeTest, TheSmallerNeighbourMovesAndKeepsItsZonesOnTheWay) {
  AddNodesInZones("cba");
  AddRegion({1, 2, 3}, kMiB);
  AddRegion({4, 5, 6}, 100 * kMiB);
  for (int tick = 0; tick < 100; ++tick) {
    for (const Step& step : Tick()) {
      if (step.action != Action::kAddLearner) continue;
      EXPECT_EQ(step.region, 1);
      EXPECT_EQ(node(step.node).labels.zone, node(step.leaving).labels.zone);
    }
  }
  ASSERT_THAT(state.regions, SizeIs(1));
  EXPECT_THAT(NodesOf(0), ElementsAre(4, 5, 6));
}

TEST_F(SplitMergeTest, NoMergeMakesARegionThatWouldSoonSplit) {
  AddRegion({1, 2, 3}, 200 * kMiB);
  AddRegion({2, 1, 3}, kMiB);
  AddRegion({3, 1, 2}, kMiB, policy.hot_load / 2);
  EXPECT_THAT(Plan(), IsEmpty());
}

TEST_F(SplitMergeTest, ARegionJustSplitIsNotMerged) {
  AddRegion({1, 2, 3}, kMiB);
  AddRegion({2, 1, 3}, kMiB).age = policy.merge_after - 1ms;
  EXPECT_THAT(Plan(), IsEmpty());
}

TEST_F(SplitMergeTest, ARegionBeingAbsorbedGetsNoStep) {
  AddRegion({1, 2, 3}, kMiB);
  AddRegion({2, 1, 3}, kMiB);
  Send(Plan());
  state.regions[1].bytes = kGiB;
  EXPECT_THAT(Plan(), IsEmpty());
}

TEST_F(SplitMergeTest, ARequestedMergeIsAlignedAndDoneWhateverTheAge) {
  AddNodesInZones("abc");
  AddRegion({1, 2, 3}, 120 * kMiB).merge_requested = true;
  AddRegion({4, 5, 6}, 120 * kMiB).age = 0s;
  policy.merge_after = 10'000h;
  ASSERT_TRUE(Settle());
  EXPECT_THAT(state.regions, SizeIs(1));
}

}  // namespace
}  // namespace ebbkv::placement
