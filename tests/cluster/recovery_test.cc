#include <rocksdb/db.h>

#include <filesystem>
#include <set>

#include "cluster/cluster_test.h"

// Power losses that keep some unsynced bytes and not others.
namespace ebbkv::cluster {
namespace {

namespace fs = std::filesystem;
using Crash = SimCluster::Crash;

class RecoveryTest : public ClusterTest {
 protected:
  RecoveryTest() { sim.options.reclaim.after = 1h; }

  static std::set<fs::path> LogsIn(const std::string& directory) {
    std::set<fs::path> logs;
    for (const auto& file : fs::directory_iterator(directory)) {
      if (file.path().extension() == ".log") logs.insert(file.path());
    }
    return logs;
  }

  void Write(int keys) {
    for (int i = 0; i < keys; ++i) {
      ASSERT_OK(Put("k" + std::to_string(i), std::string(50'000, 'v')));
    }
    AwaitAgreement(3, kFirst);
  }
};

TEST_F(RecoveryTest, AHoleInTheUnsyncedWalIsMendedFromTheLog) {
  StartNodes();
  Write(4);
  sim.Kill(3, Crash::kKill);
  const std::string wal = *LogsIn(sim.node(3).path + "/db").rbegin();
  WriteFile(wal, ReadFile(wal).replace(48 * kKiB, 4 * kKiB, 4 * kKiB, '\0'));
  sim.Start(3);
  AwaitAgreement(3, kFirst);
}

TEST_F(RecoveryTest, SoIsTheLostEndOfAWalThatHasASuccessor) {
  StartNodes();
  SimCluster::Node& node = sim.node(3);
  ASSERT_TRUE(node.store->engine().db().PauseBackgroundWork().ok());
  Write(30);
  const std::string synced = sim.temp.path() + "/synced";
  node.disk.CopyAfterCrash(Crash::kPowerLoss, node.path, synced);
  node.wreck = sim.temp.path() + "/wreck";
  node.disk.CopyAfterCrash(Crash::kKill, node.path, node.wreck);
  ASSERT_TRUE(node.store->engine().db().ContinueBackgroundWork().ok());
  sim.Kill(3);

  const auto wals = LogsIn(node.path + "/db");
  ASSERT_EQ(wals.size(), 2);
  fs::resize_file(*wals.begin(), fs::file_size(fs::path(synced) / "db" / wals.begin()->filename()));
  sim.Start(3);
  AwaitAgreement(3, kFirst);
}

TEST_F(RecoveryTest, ATornCommitDoesNotLetAnOldMajorityElect) {
  StartNodes(5);
  sim.RunFor(1s);
  sim.Kill(2, Crash::kKill);
  sim.AddVoter(kFirst, 4);
  sim.AddVoter(kFirst, 5);
  sim.RunFor(1s);
  // Node 2 gets the four changes in one message, and dies before the state that follows is whole.
  sim.network.filter = [&](NodeId to, const pb::Envelope& envelope) {
    if (to == 2 && envelope.raft().size() > 80) sim.node(2).coming_crash = Crash::kKill;
    return true;
  };
  sim.Start(2);
  sim.RunUntil([&] { return sim.node(2).host == nullptr; });
  sim.network = {};
  const fs::path segment = *LogsIn(storage::DataDir::RaftPath(sim.node(2).path)).rbegin();
  fs::resize_file(segment, fs::file_size(segment) - 10);

  for (const NodeId a : {1, 4, 5}) {
    for (const NodeId b : {2, 3}) sim.network.cuts.insert({{a, b}, {b, a}});
  }
  sim.Start(2);
  sim.RunFor(5s);
  EXPECT_THAT(sim.Servers(KeyOf("k")), testing::ElementsAre(1));
}

}  // namespace
}  // namespace ebbkv::cluster
