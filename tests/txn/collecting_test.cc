#include "txn/txn_test.h"

namespace ebbkv::txn {
namespace {

class CollectingTest : public TxnTest {
 protected:
  CollectingTest() { options.compression = Compression::kNone; }

  // As Idle(), and it collects as often as a real node does.
  void Rest(Millis duration) {
    for (const Millis period = options.reclaim.after / 4; duration > 0ms; duration -= period) {
      Idle(std::min(period, duration));
      ASSERT_OK(service().Collect());
    }
  }

  // About 20 MiB. It flushes between the phases, so that the locks reach tables too.
  void Fill(Millis ttl = 0ms) {
    for (int batch = 0; batch < 5; ++batch) {
      mvcc::Prewrite prewrite = Puts(Now(), {absl::StrCat(batch)}, "");
      prewrite.lock.value_ttl = ttl;
      for (int i = 0; i < 1000; ++i) {
        prewrite.mutations.push_back(
            {Key(absl::StrCat(batch, ":", i)), Op::kPut, RandomBytes(random, 4 * kKiB)});
      }
      Do(prewrite);
      Flush();
      Commit(prewrite);
    }
  }

  double DiskMiB() { return static_cast<double>(Audit().usage.disk_bytes) / kMiB; }
  Collector& collector() { return service().collector(); }
};

TEST_F(CollectingTest, OverwrittenVersionsLeaveTheDiskWithNoClientsHelp) {
  Fill();
  const Stamp first = Now();
  Fill();
  Fill();
  Rest(kHistory - 1s);
  EXPECT_GT(DiskMiB(), 58);
  EXPECT_EQ(Do(mvcc::Read{{first}, {Key("4:999")}}).rows.at(0).value.size(), 4 * kKiB);

  Rest(options.reclaim.after / 4 + options.reclaim.after);
  EXPECT_LT(DiskMiB(), 20 * 1.2 + 8);
  EXPECT_TRUE(Audit().within_promise());
  EXPECT_EQ(Audit().live_keys, 5005);
  EXPECT_THAT(node().GetStats().problems, testing::IsEmpty());
  EXPECT_TRUE(absl::IsOutOfRange(Try(mvcc::Read{{first}, {Key("4:999")}}).status()));
}

TEST_F(CollectingTest, AHoldKeepsExpiredVersionsAndReclaimDoesNotRewriteThemInVain) {
  Fill(10s);
  const Stamp held = Now();
  ASSERT_OK(collector().Hold("reader", held, 10min).status());
  Rest(2min);
  const int64_t rewritten = node().GetStats().reclaim_cost.written_bytes;
  Rest(8min - 1s);
  EXPECT_EQ(service().safe_point(), held);
  EXPECT_LT(node().GetStats().reclaim_cost.written_bytes - rewritten, kMiB);
  EXPECT_THAT(node().GetStats().problems, testing::IsEmpty());
  EXPECT_EQ(Do(mvcc::Scan{{held}, kv::Keyspace::TxnV1().Range(), 10'000}).rows.size(), 5005);

  // The versions count as dead from now, not from their deadline.
  clock.Advance(2s);
  ASSERT_OK(service().Collect());
  EXPECT_GT(node().GetStats().usage.dead_bytes, 19 * kMiB);
  EXPECT_GT(Audit().usage.dead_bytes, 19 * kMiB);
  EXPECT_TRUE(Audit().within_promise());
  EXPECT_THAT(node().GetStats().problems, testing::IsEmpty());
  Rest(options.reclaim.after);
  EXPECT_LT(DiskMiB(), 8);
}

TEST_F(CollectingTest, TheAuditFindsVersionsThatReclaimHasLeft) {
  options.reclaim.enabled = false;
  Fill(10s);
  CompactAll();
  Rest(kHistory + 2 * options.reclaim.after);
  EXPECT_FALSE(Audit().within_promise());
}

TEST_F(CollectingTest, WithoutSlackAnExpiredValueIsErasedFromItsLockToo) {
  options.reclaim.slack = 0;
  Put("permanent", RandomBytes(random, kMiB));
  mvcc::Prewrite prewrite = Puts(Now(), {"k"}, "a-secret-value");
  prewrite.lock.value_ttl = 1s;
  Do(prewrite);
  CompactAll();
  Commit(prewrite);
  Rest(kHistory);
  ASSERT_TRUE(AnyFileContains(path(), "a-secret-value"));
  Rest(options.reclaim.after / 2 + options.reclaim.after);
  EXPECT_FALSE(AnyFileContains(path(), "a-secret-value"));
}

TEST_F(CollectingTest, CollectingADeleteOrAnExpiryUncoversNothing) {
  for (const char* name : {"deleted", "expired"}) Put(name, "old");
  CompactAll();
  Apply(Op::kDelete, "deleted");
  Put("expired", "brief", 1s);
  clock.Advance(2s);
  const Stamp before = Now();
  const Stamp safe_point = ValueOrDie(service().AdvanceSafePoint(Now())).safe_point;
  Flush();
  LosePower();
  EXPECT_EQ(All(safe_point), "");
  EXPECT_TRUE(absl::IsOutOfRange(Try(mvcc::Read{{before}, {Key("deleted")}}).status()));
  EXPECT_TRUE(absl::IsOutOfRange(Try(Puts(before, {"deleted"}, "late")).status()));
  EXPECT_TRUE(absl::IsOutOfRange(Try(Locks(before, "deleted")).status()));
}

TEST_F(CollectingTest, AbandonedLocksAreSettledBeforeTheirOutcomesGo) {
  const Stamp committed = Now();
  Do(Puts(committed, {"a", "b"}, "1"));
  Do(mvcc::Commit{committed, Now(), {Key("a")}});
  Do(Puts(Now(), {"c", "d"}, "2"));
  Do(Locks(Now(), "e"));
  Rest(kHistory + 3min);
  CompactAll();
  EXPECT_EQ(All(Now()), "a=1 b=1");
  EXPECT_THAT(Do(mvcc::ScanLocks{Now(), kv::Keyspace::TxnV1().Range(), 9}).rows,
              testing::IsEmpty());
}

TEST_F(CollectingTest, ACommitThatIsRepeatedBehindTheSafePointIsNeverCalledUndone) {
  mvcc::Prewrite prewrite = Puts(Now(), {"k"}, "1");
  prewrite.one_phase = true;
  const mvcc::Commit commit{prewrite.lock.start, Do(prewrite).commit, {Key("k")}};
  Put("k", "2");
  const auto collect_after = [&](Millis wait) {
    clock.Advance(wait);
    ASSERT_OK(service().AdvanceSafePoint(Now()).status());
    CompactAll();
  };
  collect_after(110s);
  EXPECT_EQ(Do(prewrite).commit, commit.commit);
  EXPECT_EQ(FaultOf(Do(commit)), std::nullopt);
  collect_after(20s);
  EXPECT_THAT(Try(commit).status().message(), testing::HasSubstr("no longer known"));
}

TEST_F(CollectingTest, ALockThatASweepHasSparedIsSweptLater) {
  const Stamp earlier = Now();
  const Stamp start = Now();
  Do(Puts(start, {"a", "b"}, "1"));
  Do(mvcc::Commit{start, Now(), {Key("a")}});
  const Stamp later = Now();
  clock.Advance(1s);
  ASSERT_OK(service().AdvanceSafePoint(earlier).status());
  EXPECT_EQ(All(Now()), "a=1 b:locked");
  ASSERT_OK(service().AdvanceSafePoint(later).status());
  EXPECT_EQ(All(Now()), "a=1 b=1");
}

TEST_F(CollectingTest, LocksThatDisagreeOnTheirPrimaryDoNotStopTheSafePoint) {
  const auto prewrite = [&](Stamp start, const std::string& name, const std::string& primary) {
    mvcc::Prewrite one = Puts(start, {name}, "1");
    one.lock.primary = Key(primary);
    Do(one);
  };
  const Stamp strayed = Now();
  mvcc::Acquire late = Locks(strayed, "b");
  late.lock.primary = Key("given up");
  Do(late);
  prewrite(strayed, "a", "b");
  const Stamp confused = Now();
  prewrite(confused, "c", "d");
  prewrite(confused, "d", "c");
  ASSERT_OK(service().AdvanceSafePoint(Now()).status());
  EXPECT_EQ(All(Now()), "");
}

TEST_F(CollectingTest, LockingAnExpiredKeyDoesNotKeepItsValueOnDisk) {
  options.reclaim.slack = 0;
  Put("k", "a-secret-value", 1s);
  for (int i = 0; i < 6; ++i) {
    Rest(kHistory / 2);
    Apply(Op::kKeep, "k");
  }
  EXPECT_FALSE(AnyFileContains(path(), "a-secret-value"));
}

TEST_F(CollectingTest, AStoreWithNothingToCollectWritesNothing) {
  Put("k", "v");
  Rest(kHistory + 3min);
  const int64_t written = node().GetStats().written.wal;
  Rest(2 * kHistory);
  EXPECT_EQ(node().GetStats().written.wal, written);
}

TEST_F(CollectingTest, HoldsSurviveAPowerLossAndComeTooLateOnlyBelowTheSafePoint) {
  options.sync = SyncMode::kEverySecond;
  const Stamp early = Now();
  const Stamp held = Now();
  ASSERT_OK(collector().Hold("tool", held, 1h).status());
  LosePower();
  EXPECT_EQ(ValueOrDie(service().AdvanceSafePoint(mvcc::kEndOfTime)).safe_point, held);
  EXPECT_TRUE(absl::IsOutOfRange(collector().Hold("late", early, 1h).status()));
  EXPECT_OK(collector().Hold("just in time", held, 1h).status());
}

}  // namespace
}  // namespace ebbkv::txn
