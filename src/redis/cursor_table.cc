#include "redis/cursor_table.h"

#include <utility>

#include "absl/random/random.h"

namespace ebbkv::redis {
namespace {

int64_t CostOf(const std::string& key) { return std::ssize(key) + 64; }

}  // namespace

// The random start keeps a cursor from before a restart from meaning something else after it.
CursorTable::CursorTable(int64_t max_bytes)
    : max_bytes_(max_bytes),
      next_(absl::Uniform(absl::BitGen(), uint64_t{1} << 40, uint64_t{1} << 52)) {}

uint64_t CursorTable::Issue(std::string key) {
  const absl::MutexLock lock(mutex_);
  bytes_ += CostOf(key);
  while (bytes_ > max_bytes_ && !(used_.empty() && fresh_.empty())) {
    Cursors& victims = used_.empty() ? fresh_ : used_;
    bytes_ -= CostOf(victims.begin()->second);
    victims.erase(victims.begin());
  }
  fresh_.emplace(next_, std::move(key));
  return next_++;
}

std::optional<std::string> CursorTable::Redeem(uint64_t cursor) {
  const absl::MutexLock lock(mutex_);
  if (auto fresh = fresh_.extract(cursor)) used_.insert(std::move(fresh));
  const auto found = used_.find(cursor);
  if (found == used_.end()) return std::nullopt;
  return found->second;
}

}  // namespace ebbkv::redis
