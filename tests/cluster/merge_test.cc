#include "cluster/cluster_test.h"

namespace ebbkv::cluster {
namespace {

using testing::HasSubstr;

class MergeTest : public ClusterTest {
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

  const pb::Record& RecordOn(NodeId id, RegionId region) {
    return *sim.host(id).replicas().RecordOf(region);
  }

  // Node 3 comes to lead the left half, and still has a right half that was merged away and has
  // been split off again since.
  void LeaveAnOldRightHalfOnTheLeader(bool frozen) {
    StartNodes();
    const RegionId old = sim.Split("m");
    ASSERT_OK(Put("x", "old"));
    AwaitAgreement(3, old);
    sim.network.filter = [=](NodeId to, const pb::Envelope& envelope) {
      return to != 3 || (frozen && envelope.region() == old && !envelope.has_newer());
    };
    ASSERT_OK(BeginMerge(kFirst));
    AwaitOneRegion();
    sim.RunFor(50ms);
    ASSERT_EQ(IsFrozen(RecordOn(3, old).shape()), frozen);
    sim.Kill(3, SimCluster::Crash::kKill);
    sim.Split("m");
    ASSERT_OK(Put("x", "new"));
    OutlastTheLog();
    sim.network.filter = [](NodeId to, const pb::Envelope& envelope) {
      return to != 3 || envelope.region() == kFirst;
    };
    sim.Start(3);
    AwaitAgreement(3, kFirst);
    sim.Transfer(kFirst, 3);
  }
};

TEST_F(MergeTest, AMergeKeepsAllKeys) {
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

TEST_F(MergeTest, AStandbysKeyStaysGoneIfItsLeftNeighborWasHeldFurtherBack) {
  StartNodes();
  sim.Split("m");
  const Time began = sim.now;
  ASSERT_OK(Hold("", "m", began));
  ASSERT_OK(Put("x", "v", 1s));
  sim.RunFor(2s);
  ASSERT_OK(Hold("m", "", sim.now));
  EXPECT_EQ(Get("x"), "(nil)");
  ASSERT_OK(BeginMerge(kFirst));
  AwaitOneRegion();
  EXPECT_EQ(Get("x"), "(nil)");
  ASSERT_OK(Hold("", "", began + 1ms));
  EXPECT_EQ(Get("x"), "(nil)");
  sim.Split("n");
  EXPECT_EQ(Get("x"), "(nil)");
}

TEST_F(MergeTest, AReplicaWhoseRightHalfLagsAtAMergeGetsASnapshot) {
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

TEST_F(MergeTest, AMergeIsFinishedByTheNextLeader) {
  StartNodes();
  const RegionId right = sim.Split("m");
  ASSERT_OK(Put("x", "v"));
  ASSERT_OK(BeginMerge(kFirst));
  sim.RunUntil([&] { return sim.host(1).replicas().RecordOf(right)->shape().frozen_for() != 0; });
  sim.Kill(1);
  AwaitOneRegion();
  EXPECT_EQ(Get("x"), "v");
}

TEST_F(MergeTest, AMergeIsCalledOffIfTheNeighborChangesFirst) {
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

TEST_F(MergeTest, TheDeadlinesOfTheRightHalfStillRaiseTheFloorOfAnIdleRegion) {
  StartNodes();
  sim.Split("m");
  ASSERT_OK(Put("x", "v", 20s));
  const Time deadline = sim.now + 20s;
  ASSERT_OK(BeginMerge(kFirst));
  sim.RunFor(20s + sim.options.reclaim.after / 3);
  EXPECT_GE(Stamp(RecordOn(2, kFirst).progress().floor()).time(), deadline - 100ms);
}

TEST_F(MergeTest, ANeighborThatFrozeForAnEarlierMergeIsNotAbsorbedAgain) {
  LeaveAnOldRightHalfOnTheLeader(/*frozen=*/true);
  ASSERT_OK(BeginMerge(kFirst));
  sim.network = {};
  sim.RunFor(10s);
  EXPECT_EQ(Get("x"), "new");
}

TEST_F(MergeTest, AMergeWithANeighborThatIsNoMoreIsCalledOff) {
  LeaveAnOldRightHalfOnTheLeader(/*frozen=*/false);
  ASSERT_OK(BeginMerge(kFirst));
  sim.network.filter = [](NodeId, const pb::Envelope& envelope) {
    return !envelope.has_snapshot();
  };
  sim.RunFor(20s);
  EXPECT_FALSE(RecordOn(3, kFirst).shape().has_expecting());
}

TEST_F(MergeTest, TheOnlyNodeThatHasAbsorbedMayDie) {
  StartNodes();
  const RegionId right = sim.Split("m");
  ASSERT_OK(Put("x", "v"));
  AwaitAgreement(3, right);
  sim.Kill(3, SimCluster::Crash::kKill);
  sim.RunFor(1s);
  // Node 2 logs the freeze, and misses the word that it is committed.
  bool logged = false;
  sim.network.filter = [&](NodeId to, const pb::Envelope& envelope) {
    if (envelope.has_snapshot() || envelope.region() != right) return !envelope.has_snapshot();
    logged |= to == 1 && envelope.has_raft_reply();
    return to != 2 || !logged;
  };
  ASSERT_OK(BeginMerge(kFirst));
  sim.RunUntil([&] { return !Hosts(1, right); });
  ASSERT_FALSE(IsFrozen(RecordOn(2, right).shape()));
  // Node 3 comes back, and its right half is the first to hear of the merge.
  sim.network.filter = [&](NodeId to, const pb::Envelope& envelope) {
    return !envelope.has_snapshot() &&
           (to == 3 ? envelope.has_newer() : envelope.region() != right || to == 1);
  };
  sim.Start(3);
  sim.RunFor(3s);
  sim.Kill(1);
  sim.network = {};
  EXPECT_EQ(Get("x"), "v");
}

}  // namespace
}  // namespace ebbkv::cluster
