#pragma once

#include <ebbkv_cluster.pb.h>

#include <cstdint>
#include <deque>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/btree_map.h"
#include "absl/container/flat_hash_map.h"
#include "absl/synchronization/mutex.h"

namespace ebbkv::placement {

// The keys from `begin` up to, but not including, `end`. An empty end is no bound.
struct Bounds {
  std::string begin;
  std::string end;

  bool Contains(std::string_view key) const { return begin <= key && (end.empty() || key < end); }
};

// A region as clients are told of it. An id and a version always stand for the same bounds.
struct Route {
  struct Peer {
    uint64_t id = 0;
    uint64_t store_id = 0;
  };

  uint64_t region_id;
  uint64_t version;
  uint64_t conf_version;
  std::vector<Peer> voters;
  Peer leader;  // If none is known, a guess: any voter passes a request on.
  Bounds bounds;
  // The same, in memcomparable form unless the cluster publishes plain bounds. Clients of API V1
  // compare their plain keys with these, so for them these are the bounds.
  Bounds published;
};

// What TiKV's clients are told of the regions. Lookups use the published bounds. Thread-safe.
//
// The last region is shown as two, the second starting at a key that no one uses. Rust's client
// takes a scan that reaches the last region for unfinished, and starts again.
class RegionMap {
 public:
  using Found = std::shared_ptr<const Route>;

  // Regions 1 to 4 have been shown by a node alone, or are there from the start.
  static constexpr uint64_t kLastReservedId = 4;

  void ShowLoneNode();
  // Replaces all that it overlaps.
  void Show(const cluster::pb::Sighting& sighting);
  // See Roster::form_changes.
  void SetFormChanges(uint64_t changes);
  bool plain() const;

  // Each is null if there is no such region, or none is known.
  Found Find(uint64_t region_id) const;
  // As it is now, or was before one of the last few thousand changes.
  Found Find(uint64_t region_id, uint64_t version) const;
  Found Locate(std::string_view key) const;
  // The same for a key as its client has it, not as bounds are published.
  Found LocatePlain(std::string_view key) const;
  Found Before(const Route& route) const;

 private:
  using Epoch = std::pair<uint64_t, uint64_t>;

  void Insert(Route route) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void InsertWithTail(Route route, Route tail) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Retire(const Found& route) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  mutable absl::Mutex mutex_;
  uint64_t form_changes_ ABSL_GUARDED_BY(mutex_) = 0;
  absl::btree_map<std::string, Found> by_start_ ABSL_GUARDED_BY(mutex_);
  absl::flat_hash_map<uint64_t, Found> by_id_ ABSL_GUARDED_BY(mutex_);
  absl::flat_hash_map<Epoch, Found> retired_ ABSL_GUARDED_BY(mutex_);
  std::deque<Epoch> retirements_ ABSL_GUARDED_BY(mutex_);  // Oldest first.
};

}  // namespace ebbkv::placement
