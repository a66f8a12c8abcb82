#include <filesystem>

#include "cluster/cluster_test.h"
#include "storage/audit.h"

// Snapshots, changes of members, splits and merges.
namespace ebbkv::cluster {
namespace {

using testing::HasSubstr;

class ReshapingTest : public ClusterTest {
 protected:
  absl::Status BeginMerge(RegionId left) {
    std::optional<absl::Status> outcome;
    sim.host(sim.AwaitLeader(left)).MergeWithRightNeighbor(left, [&](const absl::Status& status) {
      outcome = status;
    });
    sim.RunUntil([&] { return outcome.has_value(); });
    return *outcome;
  }

  void AwaitOneRegion() {
    sim.RunUntil([&] { return sim.RegionOf(KeyOf("")).end().empty(); });
  }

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

TEST_F(ReshapingTest, AMergeKeepsAllKeysAndTheHigherFloor) {
  StartNodes();
  const RegionId right = sim.Split("m");
  sim.Transfer(right, 2);
  ASSERT_OK(Put("a", "left"));
  ASSERT_OK(Put("x", "right"));
  ASSERT_OK(BeginMerge(kFirst));
  AwaitOneRegion();
  for (const NodeId id : {1, 2, 3}) {
    AwaitAgreement(id, kFirst);
    EXPECT_FALSE(Hosts(id, right));
  }
  EXPECT_EQ(Get("a") + Get("x"), "leftright");
}

TEST_F(ReshapingTest, AReplicaWhoseRightHalfLagsAtAMergeGetsASnapshot) {
  StartNodes();
  const RegionId right = sim.Split("m");
  AwaitAgreement(3, right);
  sim.network.filter = [&](NodeId to, const pb::Envelope& envelope) {
    return to != 3 || envelope.region() != right;
  };
  ASSERT_OK(Put("x", "v"));
  ASSERT_OK(BeginMerge(kFirst));
  AwaitOneRegion();
  AwaitAgreement(3, kFirst);
  EXPECT_FALSE(Hosts(3, right));
}

TEST_F(ReshapingTest, AMergeIsFinishedByTheNextLeader) {
  StartNodes();
  const RegionId right = sim.Split("m");
  ASSERT_OK(Put("x", "v"));
  ASSERT_OK(BeginMerge(kFirst));
  sim.RunUntil([&] { return sim.host(1).replicas().RecordOf(right)->shape().frozen(); });
  sim.Kill(1);
  AwaitOneRegion();
  EXPECT_EQ(Get("x"), "v");
}

TEST_F(ReshapingTest, AMergeIsCalledOffIfTheNeighborChangesFirst) {
  StartNodes();
  sim.Split("m");
  sim.Transfer(sim.RegionOf(KeyOf("m")).id(), 2);
  sim.network.filter = [](NodeId, const pb::Envelope& envelope) { return !envelope.has_freeze(); };
  ASSERT_OK(BeginMerge(kFirst));
  EXPECT_THAT(sim.Give(kFirst, SplitAt("f", 9)).message(), HasSubstr("in a merge"));
  sim.Split("t");
  sim.network = {};
  sim.RunFor(1s);
  EXPECT_EQ(sim.RegionOf(KeyOf("a")).end(), "m");
  sim.Split("f");
  ASSERT_OK(Put("n", "v"));
}

}  // namespace
}  // namespace ebbkv::cluster
