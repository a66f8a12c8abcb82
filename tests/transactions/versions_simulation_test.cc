// TiKV's transactions under the cluster's faults, while clients die and the safe point follows
// closely behind them.

#include <iostream>

#include "cluster/nemesis.h"
#include "mvcc/keys.h"
#include "transactions/sim_client.h"
#include "txn/collector.h"

namespace ebbkv::txn {
namespace {

class VersionsSimulation {
 public:
  static constexpr Millis kHistory = 3s;

  // If not `atomic`, each key has a transaction of its own: the bug that the checks must catch.
  VersionsSimulation(uint64_t seed, bool atomic) : atomic_(atomic), sim_(seed) {
    sim_.options.reclaim = {.after = 6s, .slack = 0};
    sim_.awaits_scans = true;
    router_.fate = [this](const kv::Request&) {
      if (!stormy_ || stage_.Roll(200) != 0) return SimRouter::Fate::kArrives;
      return stage_.Roll(2) == 0 ? SimRouter::Fate::kLosesReply : SimRouter::Fate::kStrays;
    };
    sim_.Found(cluster::Nemesis::kNodes);
    sim_.Replicate();
    for (const char* key : {"d", "h"}) sim_.Split(key);
  }

  void Run(Millis duration, bool stormy) {
    stormy_ = stage_.clients_die = stormy;
    const Time end = sim_.now + duration;
    for (Trial& trial : trials_) {
      for (int client = 0; client < 3; ++client) {
        stage_.fibers.Start([this, &trial, end] {
          while (sim_.now < end) Transact(trial, trial.workload.next(sim_.random, ++events_));
        });
      }
    }
    stage_.fibers.Start([this, end] {
      for (; sim_.now < end; stage_.Sleep(500ms)) Collect();
    });
    for (; sim_.now < end; Step()) {
      if (stormy) nemesis_.Step();
      if (stormy && stage_.Roll(150) == 0) CompactAny();
    }
    stormy_ = stage_.clients_die = false;
    nemesis_.Relent();
    Drain();
  }

  // What is wrong, by workload.
  std::map<std::string, std::string> Finish() {
    for (const Time end = sim_.now + 5s; sim_.now < end;) Step();
    std::map<std::string, std::string> faults;
    for (Trial& trial : trials_) {
      stage_.fibers.Start([&] { Transact(trial, trial.workload.read_all); });
      Drain();
      const std::vector history(trial.history.begin(), trial.history.end());
      CHECK(history.back().outcome == Exchange::Outcome::kDone);
      const auto done = std::ranges::count(history, Exchange::Outcome::kDone, &Exchange::outcome);
      std::cout << trial.workload.name << ": " << done << " of " << history.size() << " done\n";
      EXPECT_GT(done, 20) << "the cluster was hardly ever up";
      const std::string fault = trial.workload.check(history);
      if (!fault.empty()) faults[trial.workload.name] = fault;
    }
    for (const auto& [event, count] : stage_.tally) std::cout << count << " " << event << ", ";
    std::cout << nemesis_.Summary() << "\n";
    return faults;
  }

  // Once the safe point has passed it all, no replica has a lock and no file an expired value.
  void CheckRest() {
    stage_.fibers.Start([this] {
      stage_.Sleep(kHistory + 1s);
      Collect();
    });
    Drain();
    for (int i = 0; i < cluster::Nemesis::kKeys; ++i) {
      const cluster::pb::Region region = sim_.RegionOf(cluster::KeyOf(cluster::KeyNumber(i)));
      for (const auto& [id, node] : sim_.nodes) node->host->Learn(region);
    }
    sim_.Idle(sim_.options.reclaim.after * 2);
    for (const auto& [id, node] : sim_.nodes) {
      EXPECT_FALSE(AnyFileContains(node->path, "doomed-")) << "node " << id;
      for (const auto& [region, replica] : node->host->replicas().all()) {
        for (const auto& [key, value] : sim_.Contents(id, region)) {
          EXPECT_FALSE(storage::IsTxnLock(key)) << "node " << id;
        }
      }
    }
  }

 private:
  struct Trial {
    coordinator::Workload workload;
    std::deque<Exchange> history;
  };

  void Step() {
    router_.Step();
    stage_.Step();
    sim_.Step();
  }

  void Drain() {
    for (const Time end = sim_.now + 5min; !stage_.fibers.empty(); Step()) CHECK(sim_.now < end);
  }

  cluster::SimCluster::Node& AnyNode() { return sim_.node(1 + stage_.Roll(sim_.nodes.size())); }

  void CompactAny() {
    if (const auto& node = AnyNode(); node.host != nullptr) sim_.Compact(node.id);
  }

  // It tells one node, and the others have to hear it from that.
  void Collect() {
    const auto ledger = collector_.Advance(Stamp().Next(sim_.now - kHistory));
    cluster::SimCluster::Node& node = AnyNode();
    if (!ledger.ok() || node.host == nullptr) return;
    ++stage_.tally["safe points"];
    CHECK_OK(node.store->RaiseSafePoint(ledger->safe_point, sim_.now));
  }

  void Transact(Trial& trial, const std::vector<kv::Command>& commands) {
    Exchange& exchange = trial.history.emplace_back(commands, ++events_);
    SimClient client(stage_);
    if (atomic_) {
      exchange.outcome = client.Run(commands, exchange.seen);
    } else {
      for (const kv::Command& command : commands) {
        while (SimClient(stage_).Run({command}, exchange.seen) != Exchange::Outcome::kDone) {
        }
      }
      exchange.outcome = Exchange::Outcome::kDone;
    }
    exchange.answered = ++events_;
    if (!atomic_ || exchange.seen.empty() || stage_.Roll(2) == 0) return;
    stage_.fibers.Start([this, client]() mutable {
      stage_.Sleep(Millis(stage_.Roll(kHistory.count())));
      EXPECT_TRUE(client.FindsTheSameAgain());
    });
  }

  const bool atomic_;
  bool stormy_ = false;
  int64_t events_ = 0;
  std::array<Trial, 3> trials_ = {
      {{coordinator::Bank()}, {coordinator::ListAppend()}, {coordinator::Twins()}}};
  SimRouter router_{sim_, 1};
  TxnStage stage_{sim_, router_};
  Collector collector_{stage_.courier, stage_.resolver};
  cluster::Nemesis nemesis_{sim_};
  cluster::SimCluster sim_;  // Last, as its end answers what is waiting.
};

class VersionsSimulationTest : public testing::TestWithParam<uint64_t> {};

TEST_P(VersionsSimulationTest, SnapshotsHoldAndCommitsAreAtomicThroughAStorm) {
  std::cout << "To run this again: EBBKV_SEEDS=" << GetParam() << '\n' << std::flush;
  VersionsSimulation simulation(GetParam(), /*atomic=*/true);
  simulation.Run(5s, /*stormy=*/false);
  simulation.Run(40s, /*stormy=*/true);
  EXPECT_THAT(simulation.Finish(), testing::IsEmpty());
  simulation.CheckRest();
}

INSTANTIATE_TEST_SUITE_P(Seeds, VersionsSimulationTest, testing::ValuesIn(cluster::Seeds("1 2 3")));

TEST(WorkloadTest, EachCheckCatchesKeysThatCommitApart) {
  VersionsSimulation simulation(1, /*atomic=*/false);
  simulation.Run(20s, /*stormy=*/false);
  EXPECT_THAT(simulation.Finish(), testing::SizeIs(3));
}

}  // namespace
}  // namespace ebbkv::txn
