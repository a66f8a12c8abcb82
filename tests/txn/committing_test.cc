#include "txn/txn_test.h"

namespace ebbkv::txn {
namespace {

class CommittingTest : public TxnTest {
 protected:
  static mvcc::Prewrite OnePhase(mvcc::Prewrite prewrite) {
    prewrite.one_phase = true;
    return prewrite;
  }

  // One key of an async transaction that writes "a" and "b".
  static mvcc::Prewrite Async(Stamp start, const std::string& name) {
    mvcc::Prewrite prewrite = Puts(start, {name}, "new");
    prewrite.lock.primary = Key("a");
    prewrite.lock.async = true;
    prewrite.lock.secondaries = {Key("b")};
    return prewrite;
  }

  Reply Check(Stamp start, Stamp reader = Stamp()) {
    return Do(mvcc::CheckPrimary{start, Key("a"), Now(), reader, /*roll_back_if_missing=*/true});
  }
};

TEST_F(CommittingTest, EachStepMayComeTwiceOrLate) {
  const mvcc::Prewrite prewrite = Puts(Now(), {"a", "b"}, "1");
  const Stamp start = prewrite.lock.start;
  Do(prewrite);
  const Stamp commit = Commit(prewrite);
  Put("a", "2");
  EXPECT_EQ(FaultOf(Do(prewrite)), std::nullopt);
  EXPECT_EQ(FaultOf(Do(mvcc::Commit{start, commit, {Key("a")}})), std::nullopt);
  EXPECT_EQ(FaultOf(Do(Locks(start, "a"))), Why::kCommitted);
  EXPECT_EQ(FaultOf(Do(mvcc::Rollback{start, {Key("a")}})), Why::kCommitted);
  EXPECT_EQ(Check(start).commit, commit);
  EXPECT_EQ(All(Now()), "a=2 b=1");
}

TEST_F(CommittingTest, ARollbackThatOvertakesItsPrewriteStandsAndHindersNoOther) {
  const Stamp other = Now();
  const Stamp start = Now();
  Do(mvcc::Rollback{start, {Key("a")}});
  EXPECT_EQ(FaultOf(Do(Puts(start, {"a"}, "1"))), Why::kRolledBack);
  EXPECT_EQ(FaultOf(Do(Locks(start, "a"))), Why::kRolledBack);
  EXPECT_EQ(FaultOf(Do(mvcc::Commit{start, Now(), {Key("a")}})), Why::kLockMissing);
  Commit(Puts(other, {"a"}, "2"));
  EXPECT_EQ(All(Now()), "a=2");
}

TEST_F(CommittingTest, APrewriteThatFailsOnOneKeyLocksNone) {
  const Stamp start = Now();
  Put("b", "theirs");
  EXPECT_EQ(FaultOf(Do(Puts(start, {"a", "b"}, "ours"))), Why::kConflict);
  EXPECT_EQ(All(Now()), "b=theirs");
}

TEST_F(CommittingTest, ALockLivesForItsTtlAndAsLongAsHeartbeatsSay) {
  const Stamp start = Now();
  Do(Puts(start, {"a"}, "1"));
  Do(mvcc::Heartbeat{start, Key("a"), 10s});
  clock.Advance(10s);
  EXPECT_EQ(Check(start).fate, Fate::kOpen);
  clock.Advance(100ms);
  EXPECT_EQ(Check(start).fate, Fate::kExpired);
  EXPECT_EQ(FaultOf(Do(mvcc::Commit{start, Now(), {Key("a")}})), Why::kLockMissing);
  EXPECT_EQ(FaultOf(Do(mvcc::Heartbeat{start, Key("a"), 1h})), Why::kNoTransaction);
}

TEST_F(CommittingTest, AReaderPushesTheCommitPastItself) {
  mvcc::Prewrite prewrite = Puts(Now(), {"a"}, "1");
  const Stamp start = prewrite.lock.start;
  prewrite.lock.min_commit = mvcc::After(start);
  Do(prewrite);
  const Stamp early = Now();
  const Stamp reader = Now();
  EXPECT_EQ(Check(start, reader).fate, Fate::kPushed);
  EXPECT_EQ(Get("a", reader), "");
  EXPECT_EQ(FaultOf(Do(mvcc::Commit{start, early, {Key("a")}})), Why::kCommitTooEarly);
  EXPECT_EQ(FaultOf(Do(mvcc::Commit{start, Now(), {Key("a")}})), std::nullopt);
}

TEST_F(CommittingTest, OnlyThePrimaryCanBeRolledBackByOthers) {
  const Stamp start = Now();
  Do(Puts(start, {"b", "a"}, "1"));
  Do(mvcc::Commit{start, Now(), {Key("b")}});
  clock.Advance(kLockTtl + 1s);
  EXPECT_EQ(FaultOf(Check(start)), Why::kNotPrimary);
}

TEST_F(CommittingTest, ALargeCommitBeginsWithItsPrimary) {
  const std::string large(5 * kMiB, 'v');
  const Stamp start = Now();
  Do(Puts(start, {"c", "a", "b"}, large));
  const mvcc::Commit commit{start, Now(), {Key("a"), Key("b"), Key("c")}};
  Do(mvcc::Rollback{start, {Key("c")}});
  EXPECT_EQ(FaultOf(Do(commit)), Why::kLockMissing);
  EXPECT_EQ(All(Now()), "a:locked b:locked");

  Do(mvcc::Rollback{start, commit.keys});
  const Stamp again = Now();
  Do(Puts(again, {"c", "a", "b"}, large));
  EXPECT_EQ(FaultOf(Do(mvcc::Commit{again, Now(), commit.keys})), std::nullopt);
  EXPECT_TRUE(All(Now()) == absl::StrCat("a=", large, " b=", large, " c=", large));
}

TEST_F(CommittingTest, OnePhaseCommitsAboveTheReadsFromBeforeARestart) {
  const Stamp start = Now();
  Now();
  const Stamp snapshot = Now();
  ASSERT_EQ(Get("a", snapshot), "");
  LosePower();
  const Reply reply = Do(OnePhase(Puts(start, {"a"}, "1")));
  EXPECT_EQ(Get("a", snapshot), "");
  EXPECT_EQ(Get("a", Now()), "a=1");
  EXPECT_EQ(Do(OnePhase(Puts(start, {"a"}, "1"))).commit, reply.commit);
}

TEST_F(CommittingTest, ReadersWaitForAOnePhaseCommitThatIsInTheLog) {
  Do(OnePhase(Puts(Now(), {"vouched"}, "")));
  const Stamp start = Now();
  const Stamp snapshot = Now();
  disk.HoldWalSyncs(true);
  auto write = Begin(OnePhase(Puts(start, {"a"}, "1")));
  disk.AwaitHeldSync();
  EXPECT_EQ(Get("a", start), "");
  auto get = Begin(mvcc::Read{{snapshot}, {Key("a")}});
  auto scan = Begin(mvcc::Scan{{snapshot}, {Key("a"), Key("b")}, 1});
  disk.HoldWalSyncs(false);
  EXPECT_EQ(write.get()->commit, snapshot);
  EXPECT_EQ(Shown(*get.get()), "a=1");
  EXPECT_EQ(Shown(*scan.get()), "a=1");
}

TEST_F(CommittingTest, ACommitThatTheDiskHasFailedIsNeverCalledUndone) {
  Do(OnePhase(Puts(Now(), {"vouched"}, "")));
  const mvcc::Prewrite prewrite = OnePhase(Puts(Now(), {"a"}, "1"));
  const Stamp snapshot = Now();
  disk.FailAppends(true);
  EXPECT_TRUE(absl::IsUnknown(Try(prewrite).status()));
  EXPECT_TRUE(absl::IsUnknown(Try(prewrite).status()));
  EXPECT_FALSE(Try(mvcc::Read{{snapshot}, {Key("a")}}).ok());
  disk.FailAppends(false);
  Flush();
  EXPECT_EQ(Do(prewrite).fate, Fate::kCommitted);
  EXPECT_EQ(Get("a", snapshot), "");
}

TEST_F(CommittingTest, PastItsLatestCommitAShortcutWritesOrdinaryLocks) {
  for (const bool one_phase : {false, true}) {
    mvcc::Prewrite prewrite = Async(Now(), "a");
    prewrite.one_phase = one_phase;
    prewrite.max_commit = Now();
    Get("a", Now());
    const Reply reply = Do(prewrite);
    EXPECT_EQ(std::pair(reply.commit, reply.min_commit), std::pair(Stamp(), Stamp()));
    prewrite.max_commit = mvcc::kEndOfTime;
    EXPECT_EQ(Do(prewrite).min_commit, Stamp());
    clock.Advance(kLockTtl + 1s);
    EXPECT_EQ(Check(prewrite.lock.start).fate, Fate::kExpired);
  }
}

TEST_F(CommittingTest, AnAsyncTransactionWhoseSecondKeyWasDeclinedIsRolledBack) {
  const Stamp start = Now();
  Do(Async(start, "a"));
  mvcc::Prewrite declined = Async(start, "b");
  declined.max_commit = start;
  ASSERT_EQ(Do(declined).min_commit, Stamp());
  clock.Advance(kLockTtl + 1s);
  EXPECT_EQ(Check(start).fate, Fate::kExpired);
}

// Rust's client lists such a key among the secondaries.
TEST_F(CommittingTest, AnAsyncTransactionStaysCommittedThoughAKeyWasOnlyChecked) {
  const Stamp start = Now();
  const Stamp commit = Do(Async(start, "a")).min_commit;
  mvcc::Prewrite check = Async(start, "b");
  check.mutations.front().op = Op::kCheckAbsent;
  Do(check);
  clock.Advance(kLockTtl + 1s);
  EXPECT_EQ(Check(start).commit, commit);
  EXPECT_EQ(All(Now()), "a=new");
}

// Go's client does not list it, so others may commit the transaction without asking about it.
TEST_F(CommittingTest, AKeyThatIsOnlyCheckedNeitherMovesNorDeclinesAnAsyncCommit) {
  const Stamp start = Now();
  const Stamp commit = Do(Async(start, "a")).min_commit;
  mvcc::Prewrite check = Async(start, "c");
  check.mutations.front().op = Op::kCheckAbsent;
  check.max_commit = Now();
  Get("c", Now());
  EXPECT_THAT(Do(check).min_commit, testing::AllOf(testing::Gt(start), testing::Le(commit)));

  Do(mvcc::Commit{start, commit, {Key("a")}});
  EXPECT_EQ(FaultOf(Do(mvcc::Commit{start, Now(), {Key("a")}})), Why::kCommitted);
}

TEST_F(CommittingTest, ARepeatedAsyncPrewriteIsNotRefusedForItsAge) {
  const Stamp start = Now();
  const Stamp later = Now();
  ASSERT_OK(service().AdvanceSafePoint(start).status());
  const Stamp commit = Do(Async(start, "a")).min_commit;
  ASSERT_OK(service().AdvanceSafePoint(later).status());
  EXPECT_EQ(Do(Async(start, "a")).min_commit, commit);
}

TEST_F(CommittingTest, APrimaryThatWasTakenForDeadCannotBePrewritten) {
  const Stamp start = Now();
  Do(Locks(start, "a"));
  const mvcc::CheckPrimary check{
      .start = start, .primary = Key("a"), .now = mvcc::kEndOfTime, .for_pessimistic = true};
  ASSERT_EQ(Do(check).fate, Fate::kPessimisticExpired);
  mvcc::Prewrite prewrite = Puts(start, {"a"}, "1");
  prewrite.mutations.front().was_locked = true;
  EXPECT_EQ(FaultOf(Do(prewrite)), Why::kLockMissing);
}

TEST_F(CommittingTest, AClientsWordCannotRollBackWhatHasCommitted) {
  const Stamp start = Now();
  Do(Puts(start, {"a", "b"}, "1"));
  Do(mvcc::Commit{start, Now(), {Key("a")}});
  ASSERT_OK(service().resolver().Carry({{start, Stamp()}}, kv::Keyspace::TxnV1().Range()));
  EXPECT_EQ(All(Now()), "a=1 b=1");
}

TEST_F(CommittingTest, ALostPessimisticLockIsNoLicenceToOverwrite) {
  const Stamp start = Now();
  Do(Locks(start, "a"));
  Do(mvcc::Release{start, start, {Key("a")}});
  Put("a", "theirs");
  mvcc::Prewrite prewrite = Puts(start, {"a"}, "ours");
  prewrite.lock.for_update = Now();
  EXPECT_EQ(FaultOf(Do(prewrite)), Why::kConflict);
}

TEST_F(CommittingTest, AFullDiskStillEndsTransactionsAndTakesDeletes) {
  Put("b", "1");
  const Stamp start = Now();
  Do(Puts(start, {"a"}, "1"));
  disk.SetFreeBytes(3 * kMiB);
  EXPECT_TRUE(absl::IsResourceExhausted(Try(Puts(Now(), {"c"}, "1")).status()));
  EXPECT_EQ(FaultOf(Do(mvcc::Commit{start, Now(), {Key("a")}})), std::nullopt);
  Apply(Op::kDelete, "b");
  EXPECT_OK(service().AdvanceSafePoint(Now()).status());
  EXPECT_EQ(All(Now()), "a=1");
}

}  // namespace
}  // namespace ebbkv::txn
