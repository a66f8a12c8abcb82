// Balances a simulated cluster that has just gained empty nodes. See docs/scheduling.md.

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <numeric>
#include <span>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "placement/model_cluster.h"
#include "placement/scheduler.h"

namespace ebbkv::placement {
namespace {

constexpr double kTarget = 0.1;
constexpr int kMaxRounds = 20'000;
constexpr int kStepsPerMove = 4;  // Add, promote, demote, remove.

struct Shape {
  size_t nodes = 1000;
  size_t regions = 1'000'000;
  size_t zones = 3;
};

// Nodes take the zones in turn. The first 70% hold everything, each region in three zones.
void Populate(ModelCluster& cluster, const Shape& shape) {
  std::vector<std::vector<NodeId>> loaded(shape.zones);
  for (size_t i = 0; i < shape.nodes; ++i) {
    const NodeId id = cluster.AddNode({.zone = absl::StrCat(i % shape.zones)}, 4000 * kGiB);
    if (i < shape.nodes * 7 / 10) loaded[i % shape.zones].push_back(id);
  }
  cluster.state.regions.reserve(shape.regions);
  for (size_t i = 0; i < shape.regions; ++i) {
    std::ranges::shuffle(loaded, cluster.random);
    std::vector<NodeId> voters;
    for (const auto& zone : std::span(loaded).first(3)) {
      voters.push_back(zone[cluster.random() % zone.size()]);
    }
    cluster.AddRegion(voters, static_cast<int64_t>(64 + cluster.random() % 193) * kMiB);
  }
}

// For each node.
struct Shares {
  std::vector<double> bytes;
  std::vector<double> replicas;
  std::vector<double> leaders;

  explicit Shares(const ClusterState& state)
      : bytes(state.nodes.size()), replicas(bytes), leaders(bytes) {
    for (const Region& region : state.regions) {
      ++leaders[region.leader - 1];
      for (const Replica& replica : region.replicas) {
        bytes[replica.node - 1] += static_cast<double>(region.bytes);
        ++replicas[replica.node - 1];
      }
    }
  }
};

double WorstDeviation(const std::vector<double>& shares) {
  const double mean =
      std::reduce(shares.begin(), shares.end()) / static_cast<double>(shares.size());
  const auto [least, most] = std::ranges::minmax(shares);
  return std::max(mean - least, most - mean) / mean;
}

// No way from one to the other moves less than this.
double Gained(const std::vector<double>& before, const std::vector<double>& after) {
  double gained = 0;
  for (size_t i = 0; i < before.size(); ++i) gained += std::max(0.0, after[i] - before[i]);
  return gained;
}

void PrintCount(const char* what, int64_t count, double least) {
  absl::PrintF("%-18s %d, %.3f x the least for this result (%.0f)\n", what, count,
               static_cast<double>(count) / least, least);
}

bool Run(const Shape& shape) {
  ModelCluster cluster(/*seed=*/1, Faults{});
  Populate(cluster, shape);
  const Shares before(cluster.state);

  std::vector<double> millis;
  bool at_rest = false;
  while (!at_rest && std::ssize(millis) < kMaxRounds) {
    cluster.MeasureDisks();
    const auto start = std::chrono::steady_clock::now();
    const std::vector<Step> steps = Schedule(cluster.state, cluster.policy);
    const auto time = std::chrono::steady_clock::now() - start;
    millis.push_back(std::chrono::duration<double, std::milli>(time).count());
    cluster.Send(steps);
    cluster.Advance();
    at_rest = steps.empty();
  }

  const Shares after(cluster.state);
  absl::PrintF("%d nodes in %d zones, %d regions\n", shape.nodes, shape.zones, shape.regions);
  absl::PrintF("Worst bytes        %.1f%% from the mean, from %.1f%%\n",
               100 * WorstDeviation(after.bytes), 100 * WorstDeviation(before.bytes));
  absl::PrintF("Worst leaders      %.1f%% from the mean, from %.1f%%\n",
               100 * WorstDeviation(after.leaders), 100 * WorstDeviation(before.leaders));
  absl::PrintF("Rounds             %d, %s\n", millis.size(), at_rest ? "at rest" : "NOT at rest");
  const double moves = Gained(before.replicas, after.replicas);
  const double transfers = Gained(before.leaders, after.leaders);
  PrintCount("Replicas moved", cluster.sent(Action::kAddLearner), moves);
  PrintCount("Changes of leader", cluster.sent(Action::kTransferLeader), transfers);
  PrintCount("Steps", cluster.total_sent(), kStepsPerMove * moves + transfers);
  const double last = millis.back();
  std::ranges::sort(millis);
  absl::PrintF("Time for a round   median %.1f ms, longest %.1f ms, last %.1f ms\n",
               millis[millis.size() / 2], millis.back(), last);
  if (!cluster.violation().empty()) absl::PrintF("BROKEN RULE: %s\n", cluster.violation());

  const bool met = at_rest && cluster.violation().empty() &&
                   std::max(WorstDeviation(after.bytes), WorstDeviation(after.leaders)) <= kTarget;
  absl::PrintF("Within %.0f%%         %s\n", 100 * kTarget, met ? "met" : "MISSED");
  return met;
}

bool Parse(std::span<char*> arguments, Shape& shape) {
  const std::vector<size_t*> fields = {&shape.nodes, &shape.regions, &shape.zones};
  if (arguments.size() > fields.size()) return false;
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (!absl::SimpleAtoi(arguments[i], fields[i])) return false;
  }
  return shape.zones >= 3 && shape.nodes / 2 >= shape.zones && shape.regions >= shape.nodes;
}

}  // namespace
}  // namespace ebbkv::placement

int main(int argc, char** argv) {
  ebbkv::placement::Shape shape;
  if (!ebbkv::placement::Parse(std::span(argv, argc).subspan(1), shape)) {
    absl::FPrintF(stderr,
                  "Usage: scheduler_bench [NODES [REGIONS [ZONES]]]\n"
                  "It needs three zones, two nodes for each zone and a region for each node.\n");
    return 2;
  }
  return ebbkv::placement::Run(shape) ? 0 : 1;
}
