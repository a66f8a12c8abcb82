#include <deque>
#include <iostream>
#include <map>

#include "cluster/nemesis.h"
#include "transactions/sim_router.h"
#include "transactions/workloads.h"

// Requests across regions under the cluster's faults, while their senders lose messages and die.
namespace ebbkv::coordinator {
namespace {

using cluster::Nemesis;
using Outcome = Exchange::Outcome;
using Fate = SimRouter::Fate;

constexpr int kClientsOfEach = 3;

class Simulation {
 public:
  // If not `atomic`, each region does its own part: the bug that the checks must be able to catch.
  Simulation(uint64_t seed, bool atomic) : atomic_(atomic), sim_(seed) {
    sim_.options.reclaim = {.after = 6s, .slack = 0};
    sim_.resolve = [this](kv::Leftover left) {
      AnyRouter().transactions().Resolve(std::move(left));
    };
    for (SimRouter*& router : living_) Replace(router);
    sim_.Found(Nemesis::kNodes);
    sim_.Replicate();
    for (const char* key : {"d", "h"}) sim_.Split(key);
  }

  void Run(Millis duration, bool stormy) {
    stormy_ = stormy;
    for (const Time end = sim_.now + duration; sim_.now < end; Step()) {
      for (Trial& trial : trials_) {
        if (trial.waiting < kClientsOfEach) {
          Send(trial, trial.workload.next(sim_.random, ++events_));
        }
      }
      if (stormy) nemesis_.Step();
      if (stormy && Roll(600) == 0) Replace(living_.at(Roll(living_.size())));
    }
  }

  // What is wrong, by workload.
  std::map<std::string, std::string> Finish() {
    stormy_ = false;
    nemesis_.Relent();
    for (const Time end = sim_.now + 15s; sim_.now < end;) Step();
    std::map<std::string, std::string> faults;
    for (Trial& trial : trials_) {
      EXPECT_EQ(trial.waiting, 0);
      Send(trial, trial.workload.read_all);
      while (trial.waiting > 0) Step();
      CHECK(trial.history.back().outcome == Outcome::kDone);
      const auto done = std::ranges::count(trial.history, Outcome::kDone, &Exchange::outcome);
      std::cout << trial.workload.name << ": " << done << " of " << trial.history.size()
                << " done\n";
      EXPECT_GT(done, 50) << "the cluster was hardly ever up";
      const std::string fault = trial.workload.check(trial.history);
      if (!fault.empty()) faults[trial.workload.name] = fault;
    }
    std::cout << nemesis_.Summary() << ", " << routers_.size() - living_.size()
              << " senders died\n";
    return faults;
  }

  // No replica has a lock or a decision left, and no file an expired value.
  void CheckRest() {
    for (const Time end = sim_.now + 3s; sim_.now < end;) Step();
    for (int i = 0; i < Nemesis::kKeys; ++i) {
      const cluster::pb::Region region = sim_.RegionOf(cluster::KeyOf(cluster::KeyNumber(i)));
      for (const auto& [id, node] : sim_.nodes) node->host->Learn(region);
    }
    sim_.Idle(sim_.options.reclaim.after * 2);
    for (const auto& [id, node] : sim_.nodes) {
      EXPECT_FALSE(AnyFileContains(node->path, "doomed-")) << "node " << id;
      for (const auto& [region, replica] : node->host->replicas().all()) {
        for (const auto& [key, value] : sim_.Contents(id, region)) {
          EXPECT_FALSE(kv::Keyspace::IsLock(key) || kv::Keyspace::IsDecision(key)) << "node " << id;
        }
      }
    }
  }

 private:
  struct Trial {
    Workload workload;
    std::vector<Exchange> history;
    int waiting = 0;
  };

  uint64_t Roll(uint64_t sides) { return sim_.random() % sides; }
  SimRouter& AnyRouter() { return *living_.at(Roll(living_.size())); }

  void Replace(SimRouter*& router) {
    if (router != nullptr) router->Die();
    router = &routers_.emplace_back(sim_, sim_.random());
    router->fate = [this](const kv::Request&) {
      if (!stormy_ || Roll(300) != 0) return Fate::kArrives;
      return Roll(2) == 0 ? Fate::kLosesReply : Fate::kStrays;
    };
  }

  void Step() {
    for (SimRouter& router : routers_) router.Step();
    sim_.Step();
  }

  void Send(Trial& trial, const std::vector<kv::Command>& commands) {
    ++trial.waiting;
    trial.history.push_back({commands, ++events_});
    AnyRouter().Send({.commands = {commands.begin(), commands.end()}, .divisible = !atomic_},
                     [this, &trial, index = trial.history.size() - 1](const kv::Request& answer) {
                       --trial.waiting;
                       Note(answer, trial.history[index]);
                     });
  }

  void Note(const kv::Request& answer, Exchange& exchange) {
    exchange.answered = ++events_;
    if (absl::IsUnknown(answer.status)) return;
    if (!answer.status.ok()) {
      EXPECT_TRUE(kv::IsLeaderless(answer.status) || kv::IsLocked(answer.status)) << answer.status;
      exchange.outcome = Outcome::kNotDone;
      return;
    }
    exchange.outcome = Outcome::kDone;
    for (const kv::Result& result : answer.results) {
      exchange.seen.push_back(result.found ? std::optional(result.value) : std::nullopt);
    }
  }

  const bool atomic_;
  bool stormy_ = false;
  int64_t events_ = 0;
  std::array<Trial, 3> trials_ = {{{Bank()}, {ListAppend()}, {Twins()}}};
  std::deque<SimRouter> routers_;
  std::array<SimRouter*, 3> living_{};
  Nemesis nemesis_{sim_};
  cluster::SimCluster sim_;  // Last, as its end answers what is waiting.
};

class TransactionSimulationTest : public testing::TestWithParam<uint64_t> {};

TEST_P(TransactionSimulationTest, RequestsAreAtomicThroughAStorm) {
  std::cout << "To run this again: EBBKV_SEEDS=" << GetParam() << '\n' << std::flush;
  Simulation simulation(GetParam(), /*atomic=*/true);
  simulation.Run(2s, /*stormy=*/false);
  simulation.Run(40s, /*stormy=*/true);
  EXPECT_THAT(simulation.Finish(), testing::IsEmpty());
  simulation.CheckRest();
}

INSTANTIATE_TEST_SUITE_P(Seeds, TransactionSimulationTest,
                         testing::ValuesIn(cluster::Seeds("1 2 3")));

TEST(WorkloadTest, EachCheckCatchesRequestsThatAreNotAtomic) {
  Simulation simulation(1, /*atomic=*/false);
  simulation.Run(5s, /*stormy=*/false);
  EXPECT_THAT(simulation.Finish(), testing::SizeIs(3));
}

TEST(WorkloadTest, ATwinThatComesBackIsCaught) {
  const auto read = [](int64_t sent, const std::optional<std::string>& seen) {
    return Exchange{{Twins().read_all.front()}, sent, sent + 1, Outcome::kDone, {seen}};
  };
  EXPECT_EQ(Twins().check({read(1, "v"), read(3, "v"), read(5, std::nullopt)}), "");
  EXPECT_NE(Twins().check({read(1, "v"), read(3, std::nullopt), read(5, "v")}), "");
}

}  // namespace
}  // namespace ebbkv::coordinator
