#include "cluster/cluster_test.h"
#include "cluster/deadline_spans.h"

namespace ebbkv::cluster {
namespace {

using ClusterTimeTest = ClusterTest;

TEST_F(ClusterTimeTest, AFollowerThatReplaysLateDoesNotMakeAKeyPermanent) {
  StartNodes();
  sim.node(3).paused = true;
  ASSERT_OK(Put("k", "100", 2s));
  ASSERT_OK(sim.Call(KeyOf("k"), kv::Increment{KeyOf("k"), 1}).status);
  sim.RunFor(5s);
  sim.node(3).paused = false;
  sim.Transfer(kFirst, 3);
  EXPECT_EQ(Get("k"), "(nil)");
}

TEST_F(ClusterTimeTest, ACompactionGoesByTheFloorOfEachRegion) {
  StartNodes();
  const RegionId right = sim.Split("m");
  ASSERT_OK(Put("x", "kept", 1s));
  ASSERT_OK(Put("a", "dropped", 1s));
  AwaitAgreement(3, right);
  sim.network.filter = [&](NodeId to, const pb::Envelope& envelope) {
    return to != 3 || envelope.region() != right;
  };
  sim.RunFor(2s);
  ASSERT_OK(Put("b", "raises the left floor"));
  AwaitAgreement(3, kFirst);
  sim.Compact(3);
  EXPECT_FALSE(AnyFileContains(sim.node(3).path + "/db", "dropped"));
  EXPECT_EQ(sim.Contents(3, right).size(), 1);
}

TEST_F(ClusterTimeTest, AKeyThatWasSeenGoneStaysGoneWhenAllClocksGoBack) {
  StartNodes();
  ASSERT_OK(Put("k", "v", 1s));
  sim.RunFor(1100ms);
  ASSERT_EQ(Get("k"), "(nil)");
  for (const NodeId id : {1, 2, 3}) sim.Kill(id);
  for (const NodeId id : {2, 3}) {
    sim.node(id).clock.Step(-1h);
    sim.Start(id);
  }
  // Time goes on from the floor, so this has to be the first thing that the new leader is asked.
  const kv::Request answer = sim.Call(KeyOf("k"), kv::Get{KeyOf("k")});
  EXPECT_FALSE(answer.results[0].found);
  EXPECT_GE(Stamp(sim.host(2).replicas().RecordOf(kFirst)->progress().floor()).time(), kStart + 1s);
}

TEST_F(ClusterTimeTest, ChangesOfLeaderNeverAddToATtl) {
  StartNodes();
  sim.node(2).clock.Step(-1min);
  sim.node(3).clock.Step(1min);
  ASSERT_OK(Put("k", "v", 20s));
  const Time deadline = sim.now + 20s;
  for (NodeId turn = 1; sim.now + 4s < deadline; ++turn) {
    sim.RunFor(3s);
    sim.Transfer(kFirst, 1 + turn % 3);
    const kv::Request answer = sim.Call(KeyOf("k"), kv::Get{KeyOf("k")});
    EXPECT_LT(std::chrono::abs(*answer.results[0].deadline - answer.now - (deadline - sim.now)),
              100ms);
  }
  sim.RunFor(deadline - sim.now + 100ms);
  EXPECT_EQ(Get("k"), "(nil)");
}

TEST_F(ClusterTimeTest, OneClockAYearOffNeitherDestroysKeysNorStopsExpiry) {
  StartNodes();
  ASSERT_OK(Put("hour", "v", 1h));
  for (const Millis lie : {Millis(std::chrono::years(1)), -Millis(std::chrono::years(1))}) {
    const NodeId leader = sim.AwaitLeader(kFirst);
    sim.node(leader).clock.Step(lie);
    sim.Kill(leader);
    sim.Start(leader);
    sim.Transfer(kFirst, leader);
    ASSERT_OK(Put("brief", "v", 2s));
    sim.RunFor(1900ms);
    EXPECT_EQ(Get("brief"), "v");
    sim.RunFor(100ms);
    EXPECT_EQ(Get("brief"), "(nil)");
    sim.Compact(leader);
    sim.node(leader).clock.Step(-lie);
    EXPECT_EQ(Get("hour"), "v");
  }
}

TEST_F(ClusterTimeTest, PlacementServesWithoutTheTimeSoThatLostMembersCanBeRemoved) {
  StartNodes(6);
  ASSERT_OK(Put("k", "v", 1h));
  for (NodeId id = 1; id <= 6; ++id) sim.Kill(id);
  for (NodeId id = 1; id <= 3; ++id) sim.Start(id);
  const kv::Key record(kv::Keyspace::Metadata(), "roster");
  ASSERT_OK(sim.Call(record, kv::Put{record, "three"}).status);
  sim.RunFor(2s);
  EXPECT_THAT(sim.Servers(KeyOf("k")), testing::IsEmpty());
  for (NodeId id = 1; id <= 3; ++id) sim.host(id).SetMembers({1, 2, 3});
  EXPECT_EQ(Get("k"), "v");
}

TEST_F(ClusterTimeTest, TheOnlyMemberDoesNotStartAYearAhead) {
  sim.Found(1);
  ASSERT_OK(Put("k", "v", 24h));
  sim.Kill(1, SimCluster::Crash::kKill);
  SimCluster::Node& node = sim.node(1);
  node.clock.Step(std::chrono::years(1));
  node.store = ValueOrDie(storage::Store::Open(node.path, node.options));
  const auto host = Host::Open({*node.store, node.options, *node.time, node, *node.atlas, node.loop,
                                node.readers, node.movers, sim.scan_threads});
  EXPECT_THAT(host.status().message(), testing::HasSubstr("--accept-clock"));
}

TEST_F(ClusterTimeTest, TimeJumpsOnceAMajorityHasJumped) {
  StartNodes();
  ASSERT_OK(Put("k", "v", 1h));
  for (const NodeId id : {2, 3}) sim.node(id).clock.Step(2h);
  sim.RunFor(200ms);
  EXPECT_EQ(Get("k"), "(nil)");
}

TEST_F(ClusterTimeTest, DiskComesBackOnEveryReplicaOfAnIdleRegionWithAFollowerDown) {
  sim.options.reclaim = {.after = 10s, .slack = 0};
  StartNodes();
  sim.Kill(3);
  Load("k", 12, kv::Expiry::After(15s));
  ASSERT_OK(Put("marked", "a secret", 15s));
  sim.Idle(14s);
  ASSERT_GT(storage::DataDir::AllocatedBytes(sim.node(2).path), 12 * kMiB);
  sim.Idle(11s);
  for (const NodeId id : {1, 2}) {
    EXPECT_LT(storage::DataDir::AllocatedBytes(sim.node(id).path), 4 * kMiB);
    EXPECT_FALSE(AnyFileContains(sim.node(id).path, "a secret"));
  }
}

TEST_F(ClusterTimeTest, AStandbyKeepsAKeyUntilItsOwnRegionHasPassedTheDeadline) {
  StartNodes();
  sim.Split("m");
  ASSERT_OK(Hold("m", "", sim.now));
  ASSERT_OK(Put("x", "v", 1s));
  sim.RunFor(2s);
  ASSERT_OK(Put("y", "raises the floor"));
  ASSERT_OK(Hold("", "m", sim.now));
  sim.RunFor(1s);
  for (const NodeId id : {1, 2, 3}) sim.Compact(id);
  EXPECT_EQ(Get("x"), "v");
}

TEST(DeadlineSpansTest, NoDeadlineIsMissedAndADistantOneCausesNoRaises) {
  std::mt19937_64 random(1);
  pb::Progress progress;
  std::set<Time> deadlines = {kStart + std::chrono::years(1)};
  NoteDeadlines(*deadlines.begin(), *deadlines.begin(), progress);
  for (Time floor = kStart; floor < kStart + 1h; floor += 1s) {
    if (floor < kStart + 10min) {
      const Time deadline = *deadlines.insert(floor + Millis(1 + random() % 600'000)).first;
      NoteDeadlines(deadline, deadline, progress);
    }
    progress.set_floor(Stamp().Next(floor).bits());
    ForgetPassedDeadlines(progress);
    ASSERT_LE(*FirstDeadline(progress), *deadlines.upper_bound(floor));
    ASSERT_LE(progress.deadlines_size(), 16);
  }
  EXPECT_EQ(FirstDeadline(progress), *deadlines.rbegin());
}

}  // namespace
}  // namespace ebbkv::cluster
