#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "cluster/host.h"
#include "storage/reclaimer.h"
#include "support/basics.h"
#include "support/faulty_disk.h"

namespace ebbkv::cluster {

// Tasks that run only when told to.
class ManualExecutor final : public Executor {
 public:
  void Run(absl::AnyInvocable<void()> task) override;
  // False if there was none.
  bool RunAll();

 private:
  absl::Mutex mutex_;  // Range reads end on threads of their own.
  std::deque<absl::AnyInvocable<void()>> tasks_;
};

// Real hosts and stores on one thread, with manual clocks, and a network and disks that fail on
// demand. The same seed and calls give the same run.
class SimCluster {
 public:
  using Crash = FaultyDisk::Crash;
  static constexpr Millis kStep{5};
  static constexpr uint64_t kClusterId = 77;

  struct Network {
    double loss = 0;
    double repetition = 0;
    double lateness = 0;  // The share of packets that take up to 2 s.
    Millis max_delay{0};
    std::set<std::pair<NodeId, NodeId>> cuts;  // From, to.
    // Those for which it is false are lost.
    std::function<bool(NodeId to, const pb::Envelope&)> filter;
  };

  struct Node final : Transport {
    Node(SimCluster& cluster, NodeId id) : cluster(cluster), id(id) {}
    void Send(NodeId to, pb::Packet packet) override;

    SimCluster& cluster;
    const NodeId id;
    ManualClock clock{kStart};
    FaultyDisk disk;
    Options options;
    std::string path;
    ManualExecutor loop, readers, movers;
    std::unique_ptr<storage::Store> store;
    std::unique_ptr<storage::Reclaimer> reclaimer;
    std::optional<TimeKeeper> time;
    std::optional<Atlas> atlas;
    std::unique_ptr<Host> host;  // Null while it is down.
    bool paused = false;
    bool movers_paused = false;
    // Strikes in the middle of a round, as it next sends.
    std::optional<Crash> coming_crash;
    std::string wreck;  // Its directory as of that crash. What it does afterwards does not count.
  };

  explicit SimCluster(uint64_t seed) : random(seed) {}
  ~SimCluster();

  // Node 1, with what `path_of_first` holds, and `count - 1` empty ones. They have no replicas yet.
  void Found(int count);
  // Puts both regions on nodes 1 to 3.
  void Replicate();

  void Step();
  void RunFor(Millis duration);
  // Fails the test if it takes over a minute.
  void RunUntil(const std::function<bool()>& condition);
  // With the reclaimers, which RunFor() leaves out, as RocksDB's threads would make runs differ.
  void Idle(Millis duration);

  void Kill(NodeId id, Crash crash = Crash::kPowerLoss);
  void Start(NodeId id);
  void Isolate(NodeId id);
  void Heal() { network.cuts.clear(); }
  void Compact(NodeId id);

  Node& node(NodeId id) { return *nodes.at(id); }
  Host& host(NodeId id) { return *node(id).host; }
  // The nodes that think that they serve the key, and the one that does once there is just one.
  std::vector<NodeId> Servers(const kv::Key& key);
  NodeId AwaitLeader(const kv::Key& key);
  NodeId AwaitLeader(RegionId region);
  pb::Region RegionOf(const kv::Key& key);

  // `done` gets the request back. The node has to be one of Servers().
  void Submit(NodeId id, const kv::Key& key, kv::Command command,
              std::function<void(kv::Request&)> done);
  // These wait for a leader, and for its answer.
  kv::Request Call(const kv::Key& key, kv::Command command);
  absl::Status Give(RegionId region, const Order& order);
  // These also insist, and wait until it has happened.
  void AddVoter(RegionId region, NodeId id);
  void RemoveVoter(RegionId region, NodeId id);
  void Transfer(RegionId region, NodeId id);
  RegionId Split(const std::string& key);

  // The records of the replica that its floor has not passed.
  std::map<std::string, std::string> Contents(NodeId id, RegionId region);

  std::mt19937_64 random;
  Options options{.memory_bytes = 16 * kMiB, .compression = Compression::kNone};
  Network network;
  // Long reads then end in the step that starts them. Not for those that may wait for a lock.
  bool awaits_scans = false;
  std::function<void(kv::Leftover)> resolve = [](const kv::Leftover&) {};
  Time now = kStart;  // What a true clock says.
  int64_t envelopes_sent = 0;
  RegionId next_region = kFirstDataRegion + 1;
  TempDir temp;
  const std::string path_of_first = temp.path() + "/1";
  kv::ScanThreads scan_threads;
  std::map<NodeId, std::unique_ptr<Node>> nodes;

 private:
  void Step(Node& node);
  bool RunReaders(Node& node);
  void Stop(Node& node);
  void Insist(RegionId region, const Order& order);

  std::multimap<Time, std::pair<NodeId, pb::Packet>> in_flight_;
};

inline kv::Key KeyOf(std::string_view key) { return {kv::Keyspace::RawV1(), key}; }

pb::Change AddLearner(NodeId node);
pb::Change Promote(NodeId node);
pb::Change Demote(NodeId node);
pb::Change Remove(NodeId node);
pb::Change SplitAt(const std::string& key, RegionId new_region);

}  // namespace ebbkv::cluster
