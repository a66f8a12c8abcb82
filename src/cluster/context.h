#pragma once

#include <ebbkv_cluster.pb.h>

#include <functional>
#include <random>

#include "base/executor.h"
#include "base/time_keeper.h"
#include "cluster/catalog.h"
#include "cluster/directory.h"
#include "cluster/neighbors.h"
#include "cluster/outbox.h"
#include "kv/region.h"
#include "raft/log_store.h"

namespace ebbkv::cluster {

// Raft's ticks come this often, so a lost leader is missed within 0.5 to 1 s.
inline constexpr Millis kTick{50};

using Finished = kv::Finished;

// Where a node's replicas run. All of it must outlive them, and their tasks.
struct Surroundings {
  storage::Store& store;
  const Options& options;
  TimeKeeper& time;  // It must not follow the wall clock.
  Transport& transport;
  Atlas& atlas;       // Is told of every change to a replica here.
  Executor& loop;     // One thread, on which all of this layer runs unless it says otherwise.
  Executor& readers;  // For reads that the leader has confirmed.
  Executor& movers;   // For snapshots, and syncing the data.
  kv::ScanThreads& scan_threads;
  // Is to clear it away. It is called again until that has happened, and must not wait.
  std::function<void(kv::Leftover)> resolve;
  uint64_t seed;            // Has to differ from one start to the next.
  bool knows_time = false;  // The node has been running alone, so `time` is right.
};

// What the replicas of a node share.
struct Context : Surroundings {
  explicit Context(const Surroundings& surroundings) : Surroundings(surroundings) {}

  NodeId node = 0;
  std::mt19937_64 random{seed};
  Neighbors neighbors{*options.clock, time, knows_time};
  Catalog catalog{store};
  std::unique_ptr<raft::LogStore> logs;
  Outbox outbox;
  Directory directory{atlas};
};

// What a replica asks of the node that it is on.
class Home {
 public:
  // Null if the region has no replica here.
  virtual const pb::Record* RecordOf(RegionId region) const = 0;
  // Whether it has one, or is getting one.
  virtual bool Hosts(RegionId region) const = 0;
  // These follow a split and a merge, which have seen to the catalog.
  virtual void Adopt(pb::Record record, bool campaign) = 0;
  virtual void Forget(RegionId region) = 0;

  // Gives the replica a round soon.
  virtual void Touch(RegionId region) = 0;
  // If it can. The replica's group is told how that went.
  virtual void SendSnapshot(const Link& link) = 0;

 protected:
  ~Home() = default;
};

}  // namespace ebbkv::cluster
