#include "cluster/nemesis.h"

#include <cstdlib>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"

namespace ebbkv::cluster {
namespace {

void Ignore(const absl::Status&) {}

}  // namespace

void Nemesis::Step() {
  if (Roll(80) == 0) Harm();
  if (Roll(15) == 0) Reshape();
}

void Nemesis::Relent() {
  sim_.network = {};
  for (NodeId id = 1; id <= kNodes; ++id) Restore(id);
}

std::string Nemesis::Summary() const {
  return absl::StrCat(splits_, " splits, ", merges_, " merges begun, ", moves_,
                      " changes of members, ", crashes_, " crashes");
}

void Nemesis::Restore(NodeId id) {
  SimCluster::Node& node = sim_.node(id);
  node.paused = node.movers_paused = false;
  node.coming_crash.reset();
  if (node.host == nullptr) sim_.Start(id);
  std::erase_if(sim_.network.cuts, [&](auto cut) { return cut.first == id || cut.second == id; });
}

void Nemesis::Harm() {
  const NodeId id = 1 + Roll(kNodes);
  SimCluster::Node& node = sim_.node(id);
  for (NodeId other = 1; other <= kNodes; ++other) {
    if (Roll(3) == 0) Restore(other);
  }
  if (node.host == nullptr) return;
  switch (Roll(10)) {
    case 0:
    case 1:
      ++crashes_;
      node.coming_crash = Roll(2) == 0 ? SimCluster::Crash::kKill : SimCluster::Crash::kPowerLoss;
      break;
    case 2:
      sim_.Isolate(id);
      break;
    case 3:
      sim_.network.cuts.emplace(id, 1 + Roll(kNodes));
      break;
    case 4:
      node.paused = true;
      break;
    case 5:
      node.movers_paused = true;
      break;
    case 6:
      sim_.Compact(id);
      break;
    case 7:
      Mislead(id);
      break;
    default:
      sim_.network.loss = static_cast<double>(Roll(4)) * 0.03;
      sim_.network.repetition = static_cast<double>(Roll(3)) * 0.05;
      sim_.network.lateness = static_cast<double>(Roll(3)) * 0.02;
      sim_.network.max_delay = Millis(Roll(4) * 10);
  }
}

// One clock at a time is wrong. Only a minority are ever ahead, as news of a clock can be late.
void Nemesis::Mislead(NodeId id) {
  sim_.node(liar_).clock.Step(-lie_);
  liar_ = id;
  lie_ = id <= kNodes / 2 && Roll(4) != 0 ? 1h : -1h;
  sim_.node(liar_).clock.Step(lie_);
}

void Nemesis::Reshape() {
  const std::string key = KeyNumber(Roll(kKeys));
  const std::vector<NodeId> servers = sim_.Servers(KeyOf(key));
  if (servers.empty()) return;
  Host& host = sim_.host(servers[Roll(servers.size())]);
  const pb::Region region = *host.directory().Locate(KeyOf(key).stored)->region;
  const auto counting = [](int& count) {
    return [&count](const absl::Status& status) { count += status.ok() ? 1 : 0; };
  };
  const uint64_t choice = Roll(10);
  if (choice == 0) {
    host.Give(region.id(), SplitAt(key, sim_.next_region++), counting(splits_));
  } else if (choice == 1) {
    host.Give(region.id(), TransferTo{1 + Roll(kNodes)}, Ignore);
  } else if (choice <= 5) {
    host.MergeWithRightNeighbor(region.id(), counting(merges_));
  } else if (const auto change = NextMove(region)) {
    host.Give(region.id(), *change, counting(moves_));
  }
}

// Mostly toward the same three nodes for all, so that regions can merge.
std::optional<pb::Change> Nemesis::NextMove(const pb::Region& region) {
  if (Roll(15) == 0) spare_ = 1 + Roll(kNodes);
  for (NodeId id = 1; id <= kNodes; ++id) {
    const pb::Peer* peer = PeerOn(region, id);
    if (id != spare_ && peer == nullptr) return AddLearner(id);
    if (id != spare_ && peer->learner()) return Promote(id);
  }
  const pb::Peer* peer = PeerOn(region, spare_);
  if (peer == nullptr) return std::nullopt;
  return peer->learner() ? Remove(spare_) : Demote(spare_);
}

const char* ChosenSeeds() { return std::getenv("EBBKV_SEEDS"); }  // NOLINT(concurrency-mt-unsafe)

std::vector<uint64_t> Seeds(const char* usual) {
  const char* chosen = ChosenSeeds();
  std::vector<uint64_t> seeds;
  for (const auto word : absl::StrSplit(chosen != nullptr ? chosen : usual, absl::ByAnyChar(" \n"),
                                        absl::SkipEmpty())) {
    CHECK(absl::SimpleAtoi(word, &seeds.emplace_back())) << "EBBKV_SEEDS takes numbers";
  }
  return seeds;
}

}  // namespace ebbkv::cluster
