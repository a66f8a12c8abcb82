#include <filesystem>
#include <map>

#include "absl/strings/str_cat.h"
#include "cluster/cluster_test.h"
#include "cluster/nemesis.h"
#include "ebbkv/db.h"
#include "kv/claim.h"
#include "recovery/assembly.h"

namespace ebbkv::recovery {
namespace {

using cluster::KeyOf;
using cluster::NodeId;
using cluster::RegionId;
using testing::HasSubstr;

class SurvivorsTest : public cluster::ClusterTest {
 protected:
  // All nodes lose power, and only these come through.
  void RecoverFrom(const std::vector<NodeId>& left) {
    for (const auto& [id, node] : sim.nodes) {
      if (node->host != nullptr) sim.Kill(id);
    }
    std::vector<std::string> paths;
    paths.reserve(left.size());
    for (const NodeId id : left) paths.push_back(sim.node(id).path);
    Options options = sim.options;
    options.clock = &clock;
    const auto survivors = ValueOrDie(OpenSurvivors(paths, options));
    plan = ValueOrDie(MakePlan(survivors));
    db.reset();
    const std::string path = absl::StrCat(sim.temp.path(), "/recovered-", ++recoveries);
    CHECK_OK(Assemble(plan, path, options, [](int64_t) {}).status());
    db = ValueOrDie(Db::Open(path, options));
  }

  std::string Recovered(const std::string& key) const {
    return ValueOrDie(db->Get(key)).value_or("(nil)");
  }
  const Piece& PieceOf(const std::string& key) const {
    return *std::ranges::find_if(
        plan.pieces, [&](const Piece& piece) { return cluster::Contains(piece.keys, key); });
  }

  // From now on the node logs entries, but never hears that they are committed.
  void KeepFromApplying(NodeId id, RegionId region) {
    sim.network.filter = [this, id, region, last = LastIndex(1, region) + 1](
                             NodeId to, const pb::Envelope& envelope) {
      return to != id || envelope.region() != region || LastIndex(1, region) < last;
    };
  }
  raft::Index LastIndex(NodeId id, RegionId region) {
    return sim.host(id).replicas().RecordOf(region)->progress().index();
  }

  ManualClock clock{kStart};  // It is behind the cluster's time.
  Plan plan;
  std::unique_ptr<Db> db;
  int recoveries = 0;
};

TEST_F(SurvivorsTest, AWriteThatAFollowerHasOnlyLoggedIsKept) {
  StartNodes();
  sim.RunFor(1s);
  sim.Kill(3);
  KeepFromApplying(2, kFirst);
  ASSERT_OK(Put("k", "acknowledged"));
  ASSERT_THAT(sim.Contents(2, kFirst), testing::IsEmpty());
  RecoverFrom({2});
  EXPECT_EQ(Recovered("k"), "acknowledged");
  EXPECT_EQ(PieceOf("k").fate, Fate::kAtRisk);
}

TEST_F(SurvivorsTest, ASurvivorThatWasCutOffSaysSinceWhen) {
  StartNodes();
  ASSERT_OK(Put("k", "old"));
  AwaitAgreement(3, kFirst);
  const Time cut_at = sim.now;
  sim.Isolate(3);
  sim.RunFor(1s);
  ASSERT_OK(Put("k", "new"));
  RecoverFrom({3});
  EXPECT_EQ(Recovered("k"), "old");
  EXPECT_EQ(PieceOf("k").fate, Fate::kAtRisk);
  EXPECT_THAT(PieceOf("k").sure_until,
              testing::AllOf(testing::Le(cut_at), testing::Ge(cut_at - 1s)));

  RecoverFrom({3, 2});
  EXPECT_EQ(Recovered("k"), "new");
  EXPECT_EQ(PieceOf("k").fate, Fate::kWhole);
}

TEST_F(SurvivorsTest, ADeposedLeadersLastEntryDoesNotWin) {
  StartNodes();
  sim.RunFor(1s);
  sim.Isolate(1);
  sim.Submit(1, KeyOf("k"), kv::Put{KeyOf("k"), "never committed"}, [](kv::Request&) {});
  sim.Submit(1, KeyOf("j"), kv::Put{KeyOf("j"), "never committed"}, [](kv::Request&) {});
  sim.RunFor(3s);
  ASSERT_OK(Put("k", "acknowledged"));
  RecoverFrom({1, 2});
  EXPECT_EQ(Recovered("k"), "acknowledged");
  EXPECT_EQ(Recovered("j"), "(nil)");
}

TEST_F(SurvivorsTest, AKeyThatWasSeenExpiredStaysGoneWhateverTheClockSays) {
  StartNodes();
  ASSERT_OK(Put("gone", "v", 1s));
  ASSERT_OK(Put("stays", "v", 1h));
  sim.RunFor(2s);
  ASSERT_EQ(Get("gone"), "(nil)");
  AwaitAgreement(3, kFirst);
  RecoverFrom({3});
  EXPECT_EQ(Recovered("gone"), "(nil)");
  EXPECT_THAT(*ValueOrDie(db->TimeLeft("stays")),
              testing::AllOf(testing::Gt(59min), testing::Lt(1h)));
}

TEST_F(SurvivorsTest, KeysWithNoReplicaLeftAreNamedAsLost) {
  StartNodes(4);
  const RegionId right = sim.Split("m");
  sim.AddVoter(right, 4);
  sim.RemoveVoter(right, 3);
  ASSERT_OK(Put("a", "left"));
  ASSERT_OK(Put("x", "right"));
  OutlastTheLog();
  RecoverFrom({3});
  EXPECT_EQ(Recovered("a"), "left");
  EXPECT_EQ(PieceOf("x").fate, Fate::kLost);
  EXPECT_EQ(PieceOf("x").keys.start(), "m");

  RecoverFrom({4, 3});
  EXPECT_EQ(Recovered("a"), "left");
  EXPECT_EQ(Recovered("x"), "right");
}

TEST_F(SurvivorsTest, ARequestAcrossRegionsHappensOnlyIfItWasDecided) {
  StartNodes();
  sim.Split("m");
  const auto lock = [&](const std::string& key, const std::string& decision) {
    const kv::Claim claim{{kv::Keyspace::Decisions(), decision + std::string(9, '\0')},
                          sim.now + 1h};
    CHECK_OK(sim.Call(KeyOf(key), kv::Lock{KeyOf(key), claim}).status);
    return claim;
  };
  ASSERT_OK(Put("b", "before"));
  lock("b", "y");
  const kv::Claim decided = lock("a", "x");
  const kv::Decision decision{decided.expires, sim.now, {{KeyOf("a"), true, true, 5, "after"}}};
  ASSERT_OK(sim.Call(decided.decision, kv::Put{decided.decision, decision.Encode()}).status);
  sim.RunFor(1s);
  RecoverFrom({2});
  EXPECT_EQ(Recovered("a"), "after");
  EXPECT_EQ(Recovered("b"), "before");
}

TEST_F(SurvivorsTest, OneWithoutItsLogVouchesForNothing) {
  StartNodes();
  ASSERT_OK(Put("k", "v"));
  OutlastTheLog();
  sim.Kill(2);
  std::filesystem::remove_all(storage::DataDir::RaftPath(sim.node(2).path));
  RecoverFrom({2});
  EXPECT_EQ(Recovered("k"), "v");
  RecoverFrom({2, 3});
  EXPECT_EQ(PieceOf("k").fate, Fate::kAtRisk);
}

TEST_F(SurvivorsTest, TheSurvivorsCanStillGoBackToTheirCluster) {
  StartNodes();
  ASSERT_OK(Put("k", "v"));
  RecoverFrom({1, 2, 3});
  for (const NodeId id : {1, 2, 3}) sim.Start(id);
  EXPECT_EQ(Get("k"), "v");
}

TEST_F(SurvivorsTest, TwoCopiesOfANodeAreRefused) {
  StartNodes();
  sim.Kill(2);
  const std::vector paths = {sim.node(2).path, sim.temp.path() + "/copy"};
  std::filesystem::copy(paths[0], paths[1], std::filesystem::copy_options::recursive);
  EXPECT_THAT(OpenSurvivors(paths, sim.options).status().message(), HasSubstr("both node 2"));
}

// Writes rising numbers while regions split, merge and move on a bad network.
// NOLINTNEXTLINE(misc-multiple-inheritance): GoogleTest asks for it.
class SurvivorsOfAStormTest : public SurvivorsTest, public testing::WithParamInterface<uint64_t> {
 protected:
  static constexpr int kNodes = 5;

  NodeId AnyNode() { return 1 + sim.random() % kNodes; }
  std::string AnyKey() { return {static_cast<char>('a' + sim.random() % 8)}; }

  void Write(const std::string& key, NodeId server) {
    const int number = ++writes;
    sim.Submit(server, KeyOf(key), kv::Put{KeyOf(key), std::to_string(number)},
               [this, key, number](const kv::Request& done) {
                 if (done.status.ok()) acknowledged[key].emplace_back(done.now, number);
               });
  }

  // Most of these are refused, as they do not fit the region.
  void Reshape(const std::string& key, NodeId server) {
    cluster::Host& host = sim.host(server);
    const RegionId region = host.directory().Locate(KeyOf(key).stored)->region->id();
    const auto ignore = [](const absl::Status&) {};
    const std::array changes = {cluster::SplitAt(key, sim.next_region++),
                                cluster::AddLearner(AnyNode()), cluster::Promote(AnyNode()),
                                cluster::Demote(AnyNode()), cluster::Remove(AnyNode())};
    if (const size_t choice = sim.random() % (changes.size() + 3); choice < changes.size()) {
      host.Give(region, changes[choice], ignore);
    } else {
      host.MergeWithRightNeighbor(region, ignore);
    }
  }

  void Storm() {
    sim.network = {.loss = 0.05, .max_delay = 20ms};
    for (int step = 0; step < 2000; ++step) {
      if (step % 400 == 300) {
        sim.Heal();
        sim.Isolate(AnyNode());
      }
      const std::string key = AnyKey();
      for (const NodeId server : sim.Servers(KeyOf(key))) {
        step % 8 == 0 ? Reshape(key, server) : Write(key, server);
      }
      sim.Step();
    }
  }

  int writes = 0;
  std::map<std::string, std::vector<std::pair<Time, int>>> acknowledged;
};

TEST_P(SurvivorsOfAStormTest, NoMoreIsLostThanThePlanSays) {
  sim.random.seed(GetParam());
  StartNodes(kNodes);
  Storm();
  int vouched_for = 0;
  for (const std::vector<NodeId>& left : std::vector<std::vector<NodeId>>{
           {1}, {2}, {3}, {1, 4}, {2, 3}, {3, 5}, {1, 2, 4}, {3, 4, 5}, {1, 2, 3, 4, 5}}) {
    RecoverFrom(left);
    for (const auto& [key, history] : acknowledged) {
      const Piece& piece = PieceOf(key);
      int least = 0;
      for (const auto& [time, number] : history) {
        const bool is_sure = piece.fate == Fate::kAtRisk && time < piece.sure_until;
        if (piece.fate == Fate::kWhole || is_sure) least = std::max(least, number);
        if (left.size() == kNodes) least = std::max(least, number);
      }
      if (least == 0) continue;
      ++vouched_for;
      EXPECT_GE(std::stoi(ValueOrDie(db->Get(key)).value_or("0")), least)
          << key << " from " << testing::PrintToString(left);
    }
  }
  EXPECT_GT(vouched_for, 20);
}

INSTANTIATE_TEST_SUITE_P(Seeds, SurvivorsOfAStormTest, testing::ValuesIn(cluster::Seeds("1 2 3")));

}  // namespace
}  // namespace ebbkv::recovery
