#include "txn/txn_test.h"

namespace ebbkv::txn {
namespace {

class WaitsTest : public testing::Test {
 protected:
  void Add(Waits& to, std::string_view key, uint64_t waiter, uint64_t holder, bool locks = true) {
    Waits::Waiter wish{Stamp(waiter), locks, clock.Elapsed() + 1s,
                       [this, waiter](const std::vector<Wait>& deadlock) {
                         absl::StrAppend(&woken_, waiter, deadlock.empty() ? "" : " in", " ");
                         for (const Wait& wait : deadlock) absl::StrAppend(&woken_, wait.key, " ");
                       }};
    ASSERT_TRUE(to.Add(key, Stamp(holder), mark.value_or(to.Mark()), wish));
  }
  std::string Woken() { return std::exchange(woken_, ""); }

  ManualClock clock{kStart};
  Waits waits{clock};
  std::optional<uint64_t> mark;

 private:
  std::string woken_;
};

TEST_F(WaitsTest, AReleaseWakesTheReadersAndTheOldestOtherWaiter) {
  for (const uint64_t waiter : {4, 2, 3}) Add(waits, "k", waiter, 1);
  Add(waits, "k", 5, 1, /*locks=*/false);
  waits.OnReleased("k");
  EXPECT_EQ(Woken(), "2 5 ");
  waits.OnTaken("k", Stamp(2));
  clock.Advance(Waits::kHeadStart);
  waits.Tick();
  EXPECT_EQ(Woken(), "");

  waits.OnReleased("k");
  EXPECT_EQ(Woken(), "3 ");
  clock.Advance(Waits::kHeadStart);
  waits.Tick();
  EXPECT_EQ(Woken(), "4 ");
}

TEST_F(WaitsTest, AWaitEndsOnTime) {
  Add(waits, "k", 2, 1);
  clock.Advance(999ms);
  waits.Tick();
  EXPECT_EQ(Woken(), "");
  clock.Advance(1ms);
  waits.Tick();
  EXPECT_EQ(Woken(), "2 ");
}

TEST_F(WaitsTest, AReleaseThatOvertakesItsWaiterIsNotMissed) {
  mark = waits.Mark();
  waits.OnReleased("k");
  Add(waits, "k", 2, 1);
  EXPECT_EQ(Woken(), "2 ");
}

TEST_F(WaitsTest, TheWaitThatWouldCloseACycleIsRefused) {
  Add(waits, "a", 3, 1);
  Add(waits, "c", 2, 3);
  Add(waits, "b", 4, 2);
  EXPECT_EQ(Woken(), "");
  Add(waits, "b", 1, 2);
  EXPECT_EQ(Woken(), "1 in b c a ");
}

TEST_F(WaitsTest, ACycleAcrossNodesEndsOnlyItsYoungest) {
  Waits other(clock);
  Add(waits, "b", 1, 2);
  Add(waits, "a", 9, 1);
  Add(other, "c", 2, 3);
  Add(waits, "a", 3, 1);
  std::vector<Wait> all = waits.List();
  std::ranges::copy(other.List(), std::back_inserter(all));
  other.BreakDeadlocks(all);
  waits.BreakDeadlocks(all);
  EXPECT_EQ(Woken(), "3 in a b c ");
}

TEST_F(WaitsTest, PastTheLimitNoOneWaits) {
  for (size_t i = 0; i < Waits::kMaxWaiters; ++i) Add(waits, "k", 2 + i, 1);
  Waits::Waiter late{Stamp(1), false, clock.Elapsed() + 1s, [](const auto&) { FAIL(); }};
  EXPECT_FALSE(waits.Add("other", Stamp(2), waits.Mark(), late));
}

using WaitingTest = TxnTest;

TEST_F(WaitingTest, AWaiterIsToldToAskAgainAndOnlyAFairOneIsHandedTheLock) {
  for (const bool fair : {false, true}) {
    const Stamp first = Now();
    ASSERT_EQ(FaultOf(Do(Locks(first, "k"))), std::nullopt);
    mvcc::Acquire acquire = Locks(Now(), "k");
    acquire.despite_conflict = fair;
    auto second = Begin(acquire, 1s);
    Do(mvcc::Release{first, first, {Key("k")}});
    const Reply reply = *second.get();
    EXPECT_EQ(reply.faults.empty(), fair);
    EXPECT_EQ(reply.lock_was_released, !fair);
  }
}

TEST_F(WaitingTest, APrewriteWaitsOnlyForAnOlderTransaction) {
  const Stamp older = Now();
  const Stamp holder = Now();
  Do(Puts(holder, {"k"}, "v"));
  EXPECT_EQ(FaultOf(*Begin(Puts(older, {"k"}, "v"), 1s).get()), Why::kLocked);
  auto younger = Begin(Puts(Now(), {"k"}, "v"), 1s);
  Do(mvcc::Commit{holder, Now(), {Key("k")}});
  EXPECT_EQ(FaultOf(*younger.get()), Why::kConflict);
}

TEST_F(WaitingTest, AReaderGetsTheCommitThatItWaitedFor) {
  const Stamp start = Now();
  Do(Puts(start, {"k"}, "v"));
  const Stamp commit = Now();
  auto read = Begin(mvcc::Read{{Now()}, {Key("k")}}, 1s);
  Do(mvcc::Commit{start, commit, {Key("k")}});
  EXPECT_EQ(Shown(*read.get()), "k=v");
}

}  // namespace
}  // namespace ebbkv::txn
