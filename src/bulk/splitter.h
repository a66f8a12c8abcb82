#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "bulk/cluster.h"

namespace ebbkv::bulk {

// Chooses where regions are to begin, so that none is full once all is loaded.
class SplitPlan {
 public:
  // With 0, it chooses none.
  explicit SplitPlan(int64_t region_bytes) : share_(region_bytes / 4 * 3) {}

  // Places have to rise. `bytes` are to be loaded from this one on.
  void Add(std::string_view place, int64_t bytes) {
    if (share_ > 0 && filled_ >= share_) {
      places_.emplace_back(place);
      filled_ = 0;
    }
    filled_ += bytes;
  }

  const std::vector<std::string>& places() const { return places_; }

 private:
  int64_t share_;
  int64_t filled_ = 0;
  std::vector<std::string> places_;
};

// Makes the planned regions while they are empty, and so cheap to move. It keeps only a little
// ahead of the load, as the cluster merges regions that stay empty.
class Splitter {
 public:
  Splitter(Cluster& cluster, const SplitPlan& plan)
      : cluster_(cluster), places_(plan.places()), made_(places_.size()) {}

  // Call it before loading the places from `first` to `last`.
  absl::Status Prepare(std::string_view first, std::string_view last);

 private:
  absl::Status SplitAt(const std::string& place);
  void AwaitScattering();

  Cluster& cluster_;
  const std::vector<std::string> places_;
  std::vector<bool> made_;
};

}  // namespace ebbkv::bulk
