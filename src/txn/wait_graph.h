#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/time.h"

namespace ebbkv::txn {

// One transaction waits for another's lock. Each is named by its start.
struct Wait {
  bool operator==(const Wait&) const = default;

  Stamp waiter;
  Stamp holder;
  std::string key;
};

// Which transactions wait for which. It borrows the waits that it is given.
class WaitGraph {
 public:
  explicit WaitGraph(std::span<const Wait> waits);

  // A deadlock that `first` is part of, in order from there. Empty if there is none among the
  // transactions that started by `latest`.
  std::vector<Wait> CycleFrom(const Wait& first, Stamp latest) const;

 private:
  std::vector<const Wait*> by_waiter_;
};

}  // namespace ebbkv::txn
