#pragma once

#include <span>
#include <vector>

#include "cluster/atlas.h"
#include "kv/command.h"

namespace ebbkv::coordinator {

// The keys of a request across regions, each once, in the order in which they are locked: that of
// the regions.
class LockPlan {
 public:
  struct Step {
    kv::Key key;
    bool needs_value = false;
    bool may_grow = false;
    std::vector<kv::Guard> guards;
  };

  // `request` has to touch a key, and no range.
  explicit LockPlan(const kv::Request& request);

  std::span<const Step> steps() const { return steps_; }
  // A key for a decision, which comes after all of the plan's.
  kv::Key DecisionKey(uint64_t id) const;
  // Where the steps end that are in one region with `first`. It is `first` itself if that region
  // has the decision too, or if no step is left.
  size_t EndOfRegion(const cluster::Atlas& atlas, size_t first, const kv::Key& decision) const;

 private:
  std::vector<Step> steps_;
};

}  // namespace ebbkv::coordinator
