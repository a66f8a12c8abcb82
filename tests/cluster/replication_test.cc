#include "cluster/cluster_test.h"
#include "kv/node.h"

namespace ebbkv::cluster {
namespace {

using ReplicationTest = ClusterTest;
using testing::HasSubstr;

TEST_F(ReplicationTest, ANodeThatRanAloneGrowsInPlaceWithItsKeysAndDeadlines) {
  ManualClock clock(kStart);
  Options options{.memory_bytes = 16 * kMiB, .clock = &clock};
  {
    const auto alone = ValueOrDie(kv::Node::Open(sim.path_of_first, options));
    kv::Request request;
    request.commands.emplace_back(kv::Put{KeyOf("old"), "data"});
    request.commands.emplace_back(kv::Put{KeyOf("login"), "token", kv::Expiry::After(20s)});
    request.commands.emplace_back(kv::Put{{kv::Keyspace::Metadata(), "own"}, "record"});
    alone->region().Call(request);
    ASSERT_OK(request.status);
  }
  StartNodes();
  sim.Kill(1);
  EXPECT_EQ(Get("old"), "data");
  EXPECT_EQ(sim.Call(KeyOf("login"), kv::Get{KeyOf("login")}).results[0].deadline, kStart + 20s);
  const kv::Key own(kv::Keyspace::Metadata(), "own");
  EXPECT_EQ(sim.Call(own, kv::Get{own}).results[0].value, "record");
  EXPECT_THAT(kv::Node::Open(sim.node(1).path, options).status().message(),
              HasSubstr("belongs to a cluster"));
}

TEST_F(ReplicationTest, AnAcknowledgedWriteSurvivesAPowerLossOnAllNodes) {
  StartNodes();
  ASSERT_OK(Put("k", "v"));
  for (const NodeId id : {1, 2, 3}) sim.Kill(id);
  for (const NodeId id : {2, 3}) sim.Start(id);
  EXPECT_EQ(Get("k"), "v");
}

TEST_F(ReplicationTest, ALeaderThatIsCutOffAnswersNoReadAndAdmitsThatAWriteIsUnknown) {
  StartNodes();
  ASSERT_OK(Put("k", "old"));
  sim.Isolate(1);
  sim.node(1).paused = true;
  ASSERT_OK(Put("k", "new"));

  std::vector<absl::StatusCode> codes;
  const auto note = [&](kv::Request& request) { codes.push_back(request.status.code()); };
  sim.Submit(1, KeyOf("k"), kv::Put{KeyOf("k"), "lost"}, note);
  sim.Submit(1, KeyOf("k"), kv::Get{KeyOf("k")}, note);
  sim.node(1).paused = false;
  sim.RunUntil([&] { return codes.size() == 2; });
  EXPECT_THAT(codes, testing::ElementsAre(absl::StatusCode::kUnknown,
                                          absl::StatusCode::kFailedPrecondition));
  sim.Heal();
  AwaitAgreement(1, kFirst);
  EXPECT_EQ(Get("k"), "new");
}

TEST_F(ReplicationTest, AFailedConditionIsAReadThatADeposedLeaderMayNotAnswer) {
  StartNodes();
  sim.Isolate(1);
  sim.node(1).paused = true;
  ASSERT_OK(Put("k", "v"));
  std::optional<absl::Status> status;
  sim.Submit(1, KeyOf("k"), kv::Put{.key = KeyOf("k"), .when = kv::When::kPresent},
             [&](kv::Request& request) { status = request.status; });
  sim.node(1).paused = false;
  sim.RunUntil([&] { return status.has_value(); });
  EXPECT_TRUE(absl::IsFailedPrecondition(*status)) << *status;
}

TEST_F(ReplicationTest, ANodeThatComesBackDoesNotUnseatTheLeader) {
  StartNodes();
  sim.Isolate(3);
  sim.RunFor(10s);
  const auto tenure = sim.host(1).directory().Locate(KeyOf("k").stored)->tenure;
  sim.Heal();
  sim.RunFor(3s);
  ASSERT_OK(Put("k", "v"));
  EXPECT_EQ(sim.host(1).directory().Locate(KeyOf("k").stored)->tenure, tenure);
}

TEST_F(ReplicationTest, WritesToManyRegionsShareOneSync) {
  StartNodes();
  for (char key = 'b'; key <= 'j'; ++key) sim.Split({key});
  sim.RunFor(1s);
  const int64_t before = sim.node(2).disk.syncs();
  int answered = 0;
  for (char letter = 'a'; letter <= 'j'; ++letter) {
    const kv::Key key = KeyOf(std::string{letter});
    sim.Submit(1, key, kv::Put{key, "v"},
               [&](kv::Request& request) { answered += request.status.ok(); });
  }
  sim.RunUntil([&] { return answered == 10; });
  EXPECT_EQ(sim.node(2).disk.syncs() - before, 1);
}

TEST_F(ReplicationTest, IdleRegionsSleepAndWakeWhenTheirLeaderDies) {
  sim.options.reclaim.after = 1h;
  StartNodes();
  for (char key = 'b'; key <= 'j'; ++key) sim.Split({key});
  sim.RunFor(2s);
  sim.network.filter = [](NodeId, const pb::Envelope& envelope) {
    EXPECT_TRUE(envelope.has_probe()) << envelope.DebugString();
    return true;
  };
  const int64_t syncs = sim.node(1).disk.syncs();
  sim.RunFor(30s);
  EXPECT_EQ(sim.node(1).disk.syncs(), syncs);

  sim.network.filter = nullptr;
  sim.Kill(1);
  // One election takes up to 1 s, and a tie takes another.
  sim.RunFor(3s);
  for (char key = 'a'; key <= 'j'; ++key) {
    EXPECT_EQ(sim.Servers(KeyOf(std::string{key})).size(), 1) << key;
  }
}

TEST_F(ReplicationTest, FollowersWakeForALeaderThatRestartsBeforeItIsMissed) {
  StartNodes();
  sim.RunFor(2s);
  ASSERT_TRUE(sim.host(2).replicas().Find(kFirst)->asleep());
  sim.Kill(1);
  sim.Start(1);
  sim.RunFor(200ms);
  EXPECT_FALSE(sim.host(2).replicas().Find(kFirst)->asleep());
  ASSERT_OK(Put("k", "v"));
}

TEST_F(ReplicationTest, FollowersWakeForALeaderThatLeavesTheClusterBeforeItIsMissed) {
  StartNodes();
  sim.RunFor(2s);
  sim.Kill(1);
  for (const NodeId id : {2, 3}) sim.host(id).SetMembers({2, 3});
  ASSERT_OK(Put("k", "v"));
}

TEST_F(ReplicationTest, ANodeWhoseDiskFailsStopsAndTheOthersGoOn) {
  StartNodes();
  sim.node(1).disk.FailAppends(true);
  EXPECT_TRUE(absl::IsUnknown(Put("k", "perhaps")));
  EXPECT_THAT(sim.host(1).failure().message(), HasSubstr("the disk is full"));
  ASSERT_OK(Put("k", "v"));
  sim.node(1).disk.FailAppends(false);
  sim.Kill(1);
  sim.Start(1);
  AwaitAgreement(1, kFirst);
}

TEST_F(ReplicationTest, ARangeReadKeepsToItsRegion) {
  StartNodes();
  for (const char* key : {"a", "b", "x"}) ASSERT_OK(Put(key, "v"));
  sim.Split("m");
  const auto count = [&](const KeyRange& range) {
    sim.AwaitLeader(KeyOf("a"));
    kv::Request request;
    request.commands.emplace_back(kv::Count{range});
    std::atomic<bool> done = false;
    sim.host(1).directory().Locate(KeyOf("a").stored)->tenure->Submit({&request, 1}, [&](size_t) {
      done = true;
    });
    // It ends on a real thread, which the manual clock does not wait for.
    while (!done) sim.Step();
    return request.status.ok() ? request.results[0].number : -1;
  };
  EXPECT_EQ(count({KeyOf("").stored, KeyOf("m").stored}), 2);
  EXPECT_EQ(count(kv::Keyspace::RawV1().Range()), -1);
}

TEST_F(ReplicationTest, APeerThatAnswersManyHeartbeatsAtOnceDoesNotGetEntriesForEach) {
  StartNodes();
  sim.node(3).paused = true;
  sim.Isolate(3);  // So the new leader's first entry is lost, and it has to probe.
  sim.Transfer(kFirst, 2);
  sim.Heal();
  for (int i = 0; i < 4; ++i) ASSERT_OK(Put("k", RandomBytes(sim.random, 300 * kKiB)));
  for (int i = 0; i < 100; ++i) ASSERT_EQ(Get("absent"), "(nil)");
  size_t sent = 0;
  sim.network.filter = [&](NodeId to, const pb::Envelope& envelope) {
    if (to == 3) sent += envelope.ByteSizeLong();
    return true;
  };
  sim.node(3).paused = false;
  AwaitAgreement(3, kFirst);
  sim.network.filter = nullptr;
  EXPECT_GT(sent, kMiB);
  EXPECT_LT(sent, 5 * kMiB);
}

TEST_F(ReplicationTest, APeerThatWaitsForEntriesStillConfirmsEachReadAtOnce) {
  StartNodes();
  sim.network.filter = [](NodeId to, const pb::Envelope& envelope) {
    return to != 3 || envelope.ByteSizeLong() < kKiB;
  };
  for (int i = 0; i < 20; ++i) ASSERT_OK(Put("k", RandomBytes(sim.random, 4 * kKiB)));
  sim.Isolate(2);
  constexpr int kReads = 20;
  const Time began = sim.now;
  for (int i = 0; i < kReads; ++i) ASSERT_EQ(Get("absent"), "(nil)");
  EXPECT_LT(sim.now - began, kReads * kTick / 2);
}

}  // namespace
}  // namespace ebbkv::cluster
