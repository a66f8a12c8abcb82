#include "txn/wait_graph.h"

#include <algorithm>
#include <deque>

#include "absl/container/flat_hash_map.h"

namespace ebbkv::txn {

WaitGraph::WaitGraph(std::span<const Wait> waits) {
  for (const Wait& wait : waits) by_waiter_.push_back(&wait);
  std::ranges::sort(by_waiter_, {}, &Wait::waiter);
}

std::vector<Wait> WaitGraph::CycleFrom(const Wait& first, Stamp latest) const {
  absl::flat_hash_map<uint64_t, const Wait*> reached_by;
  for (std::deque<const Wait*> next = {&first}; !next.empty(); next.pop_front()) {
    const Wait* wait = next.front();
    if (wait->holder > latest || !reached_by.emplace(wait->holder.bits(), wait).second) continue;
    if (wait->holder != first.waiter) {
      const auto onward = std::ranges::equal_range(by_waiter_, wait->holder, {}, &Wait::waiter);
      next.insert(next.end(), onward.begin(), onward.end());
      continue;
    }
    std::vector<Wait> cycle;
    for (; wait != &first; wait = reached_by.at(wait->waiter.bits())) cycle.push_back(*wait);
    cycle.push_back(first);
    std::ranges::reverse(cycle);
    return cycle;
  }
  return {};
}

}  // namespace ebbkv::txn
