#include <filesystem>

#include "cluster/cluster_test.h"
#include "storage/audit.h"

// Snapshots, changes of members, and splits.
namespace ebbkv::cluster {
namespace {

using testing::HasSubstr;

class ReshapingTest : public ClusterTest {
 protected:
  bool HasSnapshotFiles(NodeId id) {
    return !std::filesystem::is_empty(storage::DataDir::SnapshotsPath(sim.node(id).path));
  }
};

TEST_F(ReshapingTest, ALargeRegionMovesInSmallPiecesOverALossyNetworkAndFreesItsOldDisk) {
  sim.options.reclaim.after = 6s;
  StartNodes(4);
  Load("k", 40);
  const kv::Key other_class(kv::Keyspace::RawV2(3), "k");
  ASSERT_OK(sim.Call(other_class, kv::Put{other_class, "v"}).status);
  sim.network.loss = sim.network.repetition = 0.05;
  sim.network.filter = [](NodeId, const pb::Envelope& envelope) {
    EXPECT_LE(envelope.snapshot().bytes().size(), kMiB);
    return true;
  };
  ASSERT_OK(sim.Give(kFirst, AddLearner(4)));
  AwaitAgreement(4, kFirst);
  sim.network = {};
  sim.RunFor(1s);
  ASSERT_OK(sim.Give(kFirst, Promote(4)));
  sim.RemoveVoter(kFirst, 3);
  sim.Idle(6s);
  EXPECT_LT(storage::DataDir::AllocatedBytes(sim.node(3).path), 4 * kMiB);
  EXPECT_FALSE(HasSnapshotFiles(1) || HasSnapshotFiles(4));
}

TEST_F(ReshapingTest, AValueThatExpiresAfterItsReplicaHasMovedAwayIsErasedThereToo) {
  sim.options.reclaim = {.after = 6s, .slack = 0};
  StartNodes();
  ASSERT_OK(Put("login", "a secret", 20s));
  AwaitAgreement(3, kFirst);
  sim.Compact(3);
  // A level lies between it and the deletion of the replica.
  ASSERT_OK(Put("a", "v"));
  ASSERT_OK(Put("z", "v"));
  AwaitAgreement(3, kFirst);
  ASSERT_OK(sim.node(3).store->Flush());
  storage::TableSet tables(*sim.node(3).store);
  const storage::CompactionJob lower{.rows = {0}, .output_level = storage::kLastLevel - 1};
  ASSERT_OK(tables.Compact(*ValueOrDie(tables.TakeCensus()), lower).status());
  sim.RemoveVoter(kFirst, 3);
  sim.Idle(26s);
  EXPECT_FALSE(AnyFileContains(sim.node(3).path, "a secret"));
}

TEST_F(ReshapingTest, ASnapshotReplacesOldDataAndWhatItBringsIsReclaimedInTurn) {
  sim.options.reclaim = {.after = 6s, .slack = 0};
  StartNodes();
  ASSERT_OK(Put("deleted", "v"));
  AwaitAgreement(3, kFirst);
  sim.Kill(3, SimCluster::Crash::kKill);
  ASSERT_OK(sim.Call(KeyOf("deleted"), kv::Delete{KeyOf("deleted")}).status);
  Load("k", 6, kv::Expiry::After(20s));
  OutlastTheLog();
  sim.Start(3);
  AwaitAgreement(3, kFirst);
  EXPECT_EQ(ValueOrDie(storage::Audit(sim.node(3).path, sim.now)).live_keys, 6 * 16);
  sim.Idle(20s);
  EXPECT_LT(storage::DataDir::AllocatedBytes(sim.node(3).path), 4 * kMiB);
}

TEST_F(ReshapingTest, ACrashBeforeASnapshotIsIngestedLosesNothing) {
  StartNodes(4);
  ASSERT_OK(Put("k", "v"));
  ASSERT_OK(sim.Give(kFirst, AddLearner(4)));
  sim.RunUntil([&] { return sim.host(4).replicas().Hosts(kFirst); });
  ASSERT_FALSE(Hosts(4, kFirst));
  sim.Kill(4);
  sim.Isolate(4);
  sim.Start(4);
  sim.RunUntil([&] { return Hosts(4, kFirst); });
  EXPECT_EQ(sim.Contents(4, kFirst).size(), 1);
  EXPECT_FALSE(HasSnapshotFiles(4));
}

TEST_F(ReshapingTest, ASnapshotWhoseSenderDiesIsThrownAway) {
  sim.Found(2);
  Load("k", 4);
  ASSERT_OK(sim.Give(kFirst, AddLearner(2)));
  sim.RunUntil([&] { return HasSnapshotFiles(2); });
  sim.Kill(1);
  sim.RunFor(6s);
  EXPECT_FALSE(HasSnapshotFiles(2));
}

TEST_F(ReshapingTest, ChangesThatWouldRiskTheMajorityAreRefused) {
  StartNodes(4);
  const auto refusal = [&](const Order& order) {
    return std::string(sim.Give(kFirst, order).message());
  };
  EXPECT_THAT(refusal(Remove(2)), HasSubstr("demote it first"));
  EXPECT_THAT(refusal(Demote(1)), HasSubstr("transfer that first"));
  EXPECT_THAT(refusal(AddLearner(2)), HasSubstr("already"));
  EXPECT_THAT(refusal(TransferTo{4}), HasSubstr("has no vote"));
  sim.Kill(3);
  sim.Kill(4);
  sim.RunFor(1s);
  EXPECT_THAT(refusal(Demote(2)), HasSubstr("would lose its majority"));
  EXPECT_THAT(refusal(TransferTo{3}), HasSubstr("is down"));
  ASSERT_OK(sim.Give(kFirst, AddLearner(4)));
  EXPECT_THAT(refusal(Promote(4)), HasSubstr("is down"));
  EXPECT_THAT(refusal(SplitAt("", 9)), HasSubstr("after its start"));
  EXPECT_FALSE(sim.Give(kPlacementRegion, SplitAt("k", 9)).ok());
}

TEST_F(ReshapingTest, AReplicaThatWasRemovedWhileAwayFindsOutAndGoes) {
  StartNodes();
  ASSERT_OK(Put("k", "v"));
  sim.Kill(3);
  sim.RemoveVoter(kFirst, 3);
  sim.Start(3);
  ASSERT_TRUE(Hosts(3, kFirst));
  sim.RunUntil([&] { return !Hosts(3, kFirst); });
  sim.AddVoter(kFirst, 3);
  AwaitAgreement(3, kFirst);
}

TEST_F(ReshapingTest, BothHalvesOfASplitServeAtOnceAndRefuseEachOthersKeys) {
  StartNodes();
  ASSERT_OK(Put("x", "v"));
  sim.Split("m");
  const Time split = sim.now;
  EXPECT_EQ(Get("x"), "v");
  EXPECT_LT(sim.now - split, 250ms) << "it waited for an election timeout";
  const kv::PutAll both{{{KeyOf("a"), "1"}, {KeyOf("x"), "2"}}};
  EXPECT_TRUE(absl::IsFailedPrecondition(sim.Call(KeyOf("a"), both).status));
  EXPECT_TRUE(absl::IsFailedPrecondition(sim.Call(KeyOf("a"), kv::Get{KeyOf("x")}).status));
  EXPECT_EQ(Get("a"), "(nil)");
}

TEST_F(ReshapingTest, ANodeThatMissedASplitCanStillMakeAMajorityForTheNewHalf) {
  StartNodes();
  sim.Kill(3);
  const RegionId right = sim.Split("m");
  ASSERT_OK(Put("x", "v"));
  OutlastTheLog();
  sim.Kill(1);
  sim.Start(3);
  EXPECT_EQ(Get("x"), "v");
  AwaitAgreement(3, right);
}

TEST_F(ReshapingTest, ASplitWithAnIdThatHasBeenUsedIsRefused) {
  StartNodes();
  const RegionId right = sim.Split("m");
  EXPECT_THAT(sim.Give(kFirst, SplitAt("f", right)).message(), HasSubstr("a new id"));
}

TEST_F(ReshapingTest, OneSnapshotIsEnoughThoughItOutlastsSweepsOfABusyLog) {
  sim.options.reclaim.after = 3s;
  StartNodes();
  sim.Kill(3);
  Load("k", 16);
  OutlastTheLog();
  sim.network.max_delay = 80ms;
  int snapshots = 0;
  sim.network.filter = [&](NodeId, const pb::Envelope& envelope) {
    const auto& receipt = envelope.receipt();
    snapshots += receipt.verdict() == pb::Envelope::Receipt::DONE && receipt.step() > 0;
    return true;
  };
  sim.Start(3);
  for (const Time end = sim.now + 15s; sim.now < end; sim.RunFor(100ms)) ASSERT_OK(Put("w", "v"));
  EXPECT_EQ(snapshots, 1);
}

TEST_F(ReshapingTest, AnOfferThatComesAgainDuringAStallDoesNotBreakTheReceiver) {
  sim.Found(2);
  ASSERT_OK(Put("k", "v"));
  pb::Packet late;
  late.set_cluster(SimCluster::kClusterId);
  late.set_from(1);
  bool& stalled = sim.node(2).movers_paused;
  sim.network.filter = [&](NodeId, const pb::Envelope& envelope) {
    const auto& step = envelope.snapshot();
    if (step.has_offer() && late.envelopes().empty()) *late.add_envelopes() = envelope;
    if (stalled) return !envelope.has_snapshot();
    stalled = step.step() > 0 && step.bytes().empty();
    return true;
  };
  ASSERT_OK(sim.Give(kFirst, AddLearner(2)));
  sim.RunUntil([&] { return stalled; });
  sim.RunFor(5500ms);
  sim.host(2).Receive(late);
  stalled = false;
  sim.network = {};
  AwaitAgreement(2, kFirst);
}

TEST_F(ReshapingTest, ALeaderThatCommitsItsOwnDemotionStepsDown) {
  sim.Found(2);
  sim.AddVoter(kFirst, 2);
  // The demotion reaches node 2, and node 1 restarts before it hears so.
  sim.network.cuts.insert({2, 1});
  sim.host(1).Give(kFirst, Demote(2), [](const absl::Status&) {});
  sim.RunFor(30ms);
  sim.Kill(1);
  sim.Heal();
  sim.RunFor(600ms);
  sim.network.filter = [](NodeId to, const pb::Envelope& envelope) {
    return to != 2 || !envelope.has_raft();
  };
  sim.Start(1);
  sim.RunUntil([&] { return PeerOn(sim.host(2).replicas().Find(kFirst)->region(), 2)->learner(); });
  sim.network = {};
  EXPECT_EQ(sim.AwaitLeader(kFirst), 1);
}

}  // namespace
}  // namespace ebbkv::cluster
