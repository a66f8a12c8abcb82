#pragma once

#include <ebbkv_peer.pb.h>

#include <atomic>
#include <memory>
#include <optional>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "coordinator/local_regions.h"
#include "kv/node.h"

namespace ebbkv::coordinator {

// Stands between placement and the regions that this node leads: measures them, and carries out
// its orders. Thread-safe. Its methods wait, and need the node to be a member.
class Foreman {
 public:
  // Both must outlive it.
  Foreman(kv::Node& node, const LocalRegions& local) : node_(node), local_(local) {}

  // Adds the standings of all those regions, or only those that are news. Call it on one thread.
  void AddStandings(bool all, pb::Report& report);

  // Aborted if the region has changed since the order was given.
  absl::Status Obey(const pb::Order& order);

  // Hands the lead of each region to another voter, where that is done in a moment.
  void Resign();
  // Ends the reading that an order may need.
  void Stop() { stopped_ = true; }

 private:
  // Holds for one tenure.
  struct Gauge {
    std::weak_ptr<cluster::Tenure> tenure;
    Steady::time_point measured_at;
    uint64_t requests = 0;
    std::optional<double> load;
    int64_t estimate = 0;
    // What the last attempt to split it found out, which stands in for the estimate for a while.
    Steady::time_point weighed_until;
    double live_share = 1;
    bool indivisible = false;
    std::optional<pb::Standing> reported;
  };

  pb::Standing Measure(const cluster::Led& led, Gauge& gauge) const;
  absl::StatusOr<std::string> ChooseKey(const cluster::Led& led, const pb::Order::Halve& halve);

  kv::Node& node_;
  const LocalRegions& local_;
  std::atomic<bool> stopped_ = false;
  Steady::time_point next_full_survey_;
  double inflation_ = 1;

  absl::Mutex mutex_;
  absl::flat_hash_map<RegionId, Gauge> gauges_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace ebbkv::coordinator
