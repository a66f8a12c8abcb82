#include <iostream>

#include "absl/strings/str_cat.h"
#include "cluster/history.h"
#include "cluster/nemesis.h"

// Clients at work while the network, the nodes, the clocks and the regions all misbehave.
namespace ebbkv::cluster {
namespace {

using Kind = Operation::Kind;

constexpr int kNodes = Nemesis::kNodes;
constexpr int kKeys = Nemesis::kKeys;
constexpr int kClients = 6;
constexpr std::string_view kDoomed = "doomed-";  // Starts each value that keeps its deadline.

class Simulation {
 public:
  explicit Simulation(uint64_t seed) : sim_(seed) {
    sim_.options.reclaim = {.after = 6s, .slack = 0};
    sim_.Found(kNodes);
    sim_.Replicate();
  }

  void Storm(Millis duration) {
    for (const Time end = sim_.now + duration; sim_.now < end; sim_.Step()) {
      if (waiting_ < kClients) SendRequest();
      nemesis_.Step();
      if (Roll(40) == 0) CompareReplicas();
    }
  }

  // Then every region has to find a leader, and give an answer for each key.
  void Calm() {
    nemesis_.Relent();
    sim_.RunFor(5s);
    for (int i = 0; i < kKeys; ++i) {
      const std::string key = KeyNumber(i);
      Send(sim_.AwaitLeader(KeyOf(key)), key, {Kind::kGet});
      sim_.RunUntil([&] { return waiting_ == 0; });
      EXPECT_NE(histories_[key].back().answered, Operation::kNever);
    }
  }

  void CheckHistories() {
    EXPECT_GT(answered_, 500) << "the cluster was hardly ever up";
    for (const auto& [key, history] : histories_) {
      EXPECT_TRUE(IsLinearizable(history)) << "key " << key << ":\n" << Describe(history);
    }
  }

  // Each replica is where its leader says, and as far along, and no other data is left.
  void CheckRest() {
    std::map<RegionId, pb::Region> regions;
    for (int i = 0; i < kKeys; ++i) {
      const pb::Region region = sim_.RegionOf(KeyOf(KeyNumber(i)));
      regions[region.id()] = region;
      // As placement would, for a replica whose fellows have all moved on.
      for (NodeId id = 1; id <= kNodes; ++id) sim_.host(id).Learn(region);
    }
    sim_.Idle(sim_.options.reclaim.after * 2);
    CompareReplicas();
    for (NodeId id = 1; id <= kNodes; ++id) {
      EXPECT_OK(sim_.host(id).failure());
      EXPECT_FALSE(AnyFileContains(sim_.node(id).path, kDoomed)) << "node " << id;
      for (int i = 0; i < kKeys; ++i) CheckHolding(id, KeyOf(KeyNumber(i)));
    }
  }

  bool SawEverything() const { return nemesis_.DidEverything(); }
  // Equal for runs that went alike.
  std::string Trace() const {
    return absl::StrCat(events_, " events, ", sim_.envelopes_sent, " messages");
  }
  std::string Summary() const {
    return absl::StrCat(Trace(), ", ", answered_, " answers, ", nemesis_.Summary());
  }

 private:
  uint64_t Roll(uint64_t sides) { return sim_.random() % sides; }

  void SendRequest() {
    const std::string key = KeyNumber(Roll(2) == 0 ? Roll(kKeys) : 5);
    const std::vector<NodeId> servers = sim_.Servers(KeyOf(key));
    if (servers.empty()) return;
    constexpr std::array kKinds = {Kind::kGet,     Kind::kGet,   Kind::kGet,  Kind::kGet,
                                   Kind::kPut,     Kind::kPut,   Kind::kSwap, Kind::kSwap,
                                   Kind::kPersist, Kind::kDelete};
    Operation operation{kKinds.at(Roll(kKinds.size()))};
    // Keys with odd letters are never made permanent, so all trace of their values has to go.
    const bool doomed = key[0] % 2 == 1;
    if (doomed && operation.kind == Kind::kPersist) operation.kind = Kind::kGet;
    operation.written.value = absl::StrCat(doomed ? kDoomed : "v", events_);
    operation.expected = last_written_[key];
    Millis ttl(1 + Roll(Roll(2) == 0 ? 100 : 2000));
    if (!doomed && Roll(4) == 0) ttl = 0ms;
    Send(servers[Roll(servers.size())], key, std::move(operation), ttl);
  }

  static kv::Command CommandFor(const kv::Key& key, const Operation& operation, Millis ttl) {
    const kv::Expiry expiry = ttl == 0ms ? kv::Expiry() : kv::Expiry::After(ttl);
    switch (operation.kind) {
      case Kind::kGet:
        return kv::Get{key};
      case Kind::kPut:
        return kv::Put{key, operation.written.value, expiry, kv::When::kAlways, true};
      case Kind::kSwap:
        return kv::Put{key,  operation.written.value, expiry, kv::When::kEqual,
                       true, operation.expected};
      case Kind::kPersist:
        return kv::Expire{.key = key, .with_old_value = true};
      case Kind::kDelete:
        return kv::Delete{key, true};
    }
    std::unreachable();
  }

  void Send(NodeId id, const std::string& key, Operation operation, Millis ttl = {}) {
    operation.sent = ++events_;
    ++waiting_;
    sim_.Submit(id, KeyOf(key), CommandFor(KeyOf(key), operation, ttl),
                [this, key, operation, ttl](kv::Request& request) mutable {
                  --waiting_;
                  operation.now = request.now;
                  EXPECT_LE(request.now, sim_.now) << "one clock has moved the cluster's time";
                  if (ttl != 0ms) operation.written.deadline = request.now + ttl;
                  if (request.status.ok()) {
                    NoteAnswer(key, request.results[0], operation);
                  } else if (!absl::IsUnknown(request.status) || operation.kind == Kind::kGet) {
                    EXPECT_TRUE(absl::IsFailedPrecondition(request.status) ||
                                absl::IsUnknown(request.status))
                        << request.status;
                    return;
                  }
                  histories_[key].push_back(std::move(operation));
                });
  }

  void NoteAnswer(const std::string& key, const kv::Result& result, Operation& operation) {
    ++answered_;
    operation.answered = ++events_;
    if (result.found) operation.seen = result.value;
    operation.seen_deadline = result.deadline;
    if (result.applied && (operation.kind == Kind::kPut || operation.kind == Kind::kSwap)) {
      last_written_[key] = operation.written.value;
    }
  }

  // Replicas that have applied the same entries hold the same, whenever they get there.
  void CompareReplicas() {
    for (NodeId id = 1; id <= kNodes; ++id) {
      if (sim_.node(id).host == nullptr) continue;
      for (const auto& [region, replica] : sim_.host(id).replicas().all()) {
        auto state = sim_.Contents(id, region);
        state["record"] = replica->record().SerializeAsString();
        const raft::Index index = replica->record().progress().index();
        EXPECT_EQ(states_.try_emplace({region, index}, state).first->second, state)
            << "node " << id << ", region " << region << ", index " << index;
      }
    }
  }

  void CheckHolding(NodeId id, const kv::Key& key) {
    const pb::Region region = sim_.RegionOf(key);
    const auto listing = sim_.host(id).directory().Locate(key.stored);
    ASSERT_EQ(listing.has_value(), PeerOn(region, id) != nullptr)
        << "node " << id << ", region " << region.id();
    if (listing) {
      const pb::Record* own = sim_.host(id).replicas().RecordOf(region.id());
      ASSERT_NE(own, nullptr);
      EXPECT_FALSE(own->shape().has_expecting());
      EXPECT_EQ(
          own->SerializeAsString(),
          sim_.host(sim_.AwaitLeader(key)).replicas().RecordOf(region.id())->SerializeAsString());
      return;
    }
    const std::array<std::string_view, 1> keys = {key.stored};
    EXPECT_OK(sim_.node(id).store->Read(keys, [&](size_t, const storage::Record&) {
      ADD_FAILURE() << "node " << id << " has kept a key of region " << region.id();
    }));
  }

  std::map<std::string, std::vector<Operation>> histories_;
  std::map<std::string, std::string> last_written_;
  std::map<std::pair<RegionId, raft::Index>, std::map<std::string, std::string>> states_;
  int64_t events_ = 0;
  int waiting_ = 0;
  int answered_ = 0;
  Nemesis nemesis_{sim_};
  SimCluster sim_;  // Last, as its end answers what is waiting.
};

class SimulationTest : public testing::TestWithParam<uint64_t> {};

TEST_P(SimulationTest, ThePromisesHoldThroughAStorm) {
  std::cout << "To run this again: EBBKV_SEEDS=" << GetParam() << '\n' << std::flush;
  Simulation simulation(GetParam());
  simulation.Storm(40s);
  simulation.Calm();
  simulation.CheckHistories();
  simulation.CheckRest();
  std::cout << simulation.Summary() << '\n';
  // A rare seed misses a kind of event, which must not be one of the few that CI runs.
  EXPECT_TRUE(simulation.SawEverything() || ChosenSeeds() != nullptr);
}

INSTANTIATE_TEST_SUITE_P(Seeds, SimulationTest, testing::ValuesIn(Seeds("1 2 3 4 5 6")));

TEST(SimulationSeedTest, TheSameSeedGivesTheSameRun) {
  const auto trace = [](uint64_t seed) {
    Simulation simulation(seed);
    simulation.Storm(8s);
    return simulation.Trace();
  };
  EXPECT_EQ(trace(1), trace(1));
}

TEST(HistoryTest, AKeyThatComesBackIsCaughtWhateverTheClocksSay) {
  const Stored login{"token", kStart + 10ms};
  const Operation put{
      .kind = Kind::kPut, .written = login, .sent = 1, .answered = 2, .now = kStart};
  const Operation gone{.kind = Kind::kGet, .sent = 3, .answered = 4, .now = kStart + 10ms};
  Operation there{Kind::kGet, {}, "", 3, 6, kStart + 5ms, login.value, login.deadline};
  EXPECT_TRUE(IsLinearizable({put, gone, there}));
  there.sent = 5;
  EXPECT_FALSE(IsLinearizable({put, gone, there}));
}

TEST(HistoryTest, AnAnsweredWriteMustShowAndAnUnansweredOneMay) {
  Operation put{.kind = Kind::kPut, .written = {"v"}, .sent = 1, .now = kStart};
  const Operation miss{.kind = Kind::kGet, .sent = 3, .answered = 4, .now = kStart};
  const Operation hit{.kind = Kind::kGet, .sent = 5, .answered = 6, .now = kStart, .seen = "v"};
  EXPECT_TRUE(IsLinearizable({put, miss, hit}));
  put.answered = 2;
  EXPECT_FALSE(IsLinearizable({put, miss, hit}));
}

}  // namespace
}  // namespace ebbkv::cluster
