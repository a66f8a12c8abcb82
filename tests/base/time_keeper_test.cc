#include "base/time_keeper.h"

#include "support/basics.h"

namespace ebbkv {
namespace {

class TimeKeeperTest : public testing::Test {
 protected:
  ManualClock clock{kStart};
  TimeKeeper keeper{clock, Time()};
};

TEST_F(TimeKeeperTest, KeepsTickingWhenTheWallClockStepsBack) {
  clock.Step(-10min);
  clock.Advance(5s);
  EXPECT_EQ(keeper.Now(), kStart + 5s);
  EXPECT_EQ(keeper.Skew(), -10min);
  EXPECT_EQ(keeper.Disagreement()->kind, Problem::Kind::kClockBehind);
}

TEST_F(TimeKeeperTest, AClockThatIsPutRightAgainIsNoForwardStep) {
  clock.Step(-48h);
  ASSERT_EQ(keeper.Now(), kStart);
  clock.Step(48h);
  EXPECT_EQ(keeper.Now(), kStart);
  EXPECT_FALSE(keeper.Disagreement());
}

TEST_F(TimeKeeperTest, FollowsAForwardStepOfUpToAnHour) {
  clock.Step(1h);
  EXPECT_EQ(keeper.Now(), kStart + 1h);
  EXPECT_FALSE(keeper.Disagreement());
}

TEST_F(TimeKeeperTest, HoldsBackFromALargerStepUntilToldTo) {
  clock.Step(1h + 1ms);
  EXPECT_EQ(keeper.Now(), kStart);
  EXPECT_THAT(keeper.Disagreement()->message, testing::HasSubstr("ebbkv clock accept"));
  keeper.AcceptWallClock();
  EXPECT_EQ(keeper.Now(), kStart + 1h + 1ms);
  EXPECT_FALSE(keeper.Disagreement());
}

TEST_F(TimeKeeperTest, AMemberThatHasJustStartedDoesNotBlameItsClock) {
  TimeKeeper member(clock, kStart - 1h, TimeKeeper::Told());
  TimeKeeper joiner(clock, Time(), TimeKeeper::Told());
  EXPECT_FALSE(member.Disagreement());
  clock.Advance(5s);
  EXPECT_FALSE(joiner.Disagreement());
  EXPECT_EQ(member.Disagreement()->kind, Problem::Kind::kClockAhead);
  member.AdvanceTo(kStart + 5s);
  EXPECT_FALSE(member.Disagreement());
}

TEST_F(TimeKeeperTest, NeverStartsBelowTheFloor) {
  TimeKeeper restarted(clock, kStart + 1min);
  clock.Advance(1s);
  EXPECT_EQ(restarted.Now(), kStart + 61s);
}

TEST(StampTest, RisesEvenWhenTimeDoesNot) {
  const Stamp first = Stamp().Next(kStart);
  const Stamp second = first.Next(kStart - 1s);
  EXPECT_GT(second, first);
  EXPECT_EQ(second.time(), kStart);
  EXPECT_EQ(second.Next(kStart + 1ms).bits(), uint64_t{1'800'000'000'001} << 18);
}

}  // namespace
}  // namespace ebbkv
