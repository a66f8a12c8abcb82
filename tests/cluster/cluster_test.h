#pragma once

#include <string>

#include "cluster/sim_cluster.h"

namespace ebbkv::cluster {

class ClusterTest : public testing::Test {
 protected:
  static constexpr RegionId kFirst = kFirstDataRegion;

  // Node 1 leads, and nodes 2 and 3 follow.
  void StartNodes(int count = 3) {
    sim.Found(count);
    sim.Replicate();
  }

  absl::Status Put(const std::string& key, const std::string& value, Millis ttl = {}) {
    const kv::Expiry expiry = ttl == 0ms ? kv::Expiry() : kv::Expiry::After(ttl);
    return sim.Call(KeyOf(key), kv::Put{KeyOf(key), value, expiry}).status;
  }

  std::string Get(const std::string& key) {
    const kv::Request answer = sim.Call(KeyOf(key), kv::Get{KeyOf(key)});
    if (!answer.status.ok()) return answer.status.ToString();
    return answer.results[0].found ? answer.results[0].value : "(nil)";
  }

  // Keys that start with `prefix`, which have to be in one region.
  void Load(const std::string& prefix, int mebibytes, kv::Expiry expiry = {}) {
    for (int i = 0; i < mebibytes; ++i) {
      kv::PutAll all{.expiry = expiry};
      for (int j = 0; j < 16; ++j) {
        all.pairs.emplace_back(KeyOf(prefix + std::to_string(i * 16 + j)),
                               RandomBytes(sim.random, 64 * kKiB));
      }
      ASSERT_OK(sim.Call(KeyOf(prefix), std::move(all)).status);
    }
  }

  // Tells the region that begins at `start` that it is a standby's.
  absl::Status Hold(const std::string& start, const std::string& end, Time at) {
    const KeyRange places = kv::InClass(storage::kTermsClass, {start, end});
    return sim.Call(KeyOf(start), kv::SetTerms{places, storage::FeedTerms{.held_at = at}.Encode()})
        .status;
  }

  bool Hosts(NodeId id, RegionId region) { return sim.host(id).replicas().Find(region) != nullptr; }
  // Long enough for a node that is away to need snapshots.
  void OutlastTheLog() { sim.RunFor(sim.options.reclaim.after); }

  void AwaitAgreement(NodeId id, RegionId region) {
    sim.RunUntil([&] {
      const NodeId leader = sim.AwaitLeader(region);
      return Hosts(id, region) &&
             sim.host(id).replicas().RecordOf(region)->SerializeAsString() ==
                 sim.host(leader).replicas().RecordOf(region)->SerializeAsString();
    });
    EXPECT_TRUE(sim.Contents(id, region) == sim.Contents(sim.AwaitLeader(region), region));
  }

  SimCluster sim{1};
};

}  // namespace ebbkv::cluster
