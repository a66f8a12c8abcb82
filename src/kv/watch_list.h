#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "absl/container/flat_hash_map.h"
#include "base/key_range.h"

namespace ebbkv::kv {

// Counts the writes to each watched key, for as long as somebody holds its counter.
// Not thread-safe, but a counter may be let go on any thread.
class WatchList {
 public:
  // No other list in this process has it, and it is not 0.
  uint64_t id() const { return id_; }

  std::shared_ptr<const uint64_t> CounterFor(const std::string& key) {
    if (counters_.size() >= sweep_at_) Sweep();
    auto& counter = counters_[key];
    if (!counter) counter = std::make_shared<uint64_t>(0);
    return counter;
  }

  void NoteWrite(std::string_view key) {
    if (counters_.empty()) return;
    const auto counter = counters_.find(key);
    if (counter != counters_.end()) ++*counter->second;
  }

  void NoteWrites(const KeyRange& range) {
    for (auto& [key, counter] : counters_) *counter += range.Contains(key) ? 1 : 0;
  }

  // These are not counted by key. Only a guard that does not read its key needs them.
  void NoteRangeDelete() { ++range_deletes_; }
  uint64_t range_deletes() const { return range_deletes_; }

 private:
  void Sweep() {
    absl::erase_if(counters_, [](const auto& entry) { return entry.second.use_count() == 1; });
    sweep_at_ = 2 * counters_.size() + 64;
  }

  static inline std::atomic<uint64_t> lists_ = 0;
  const uint64_t id_ = ++lists_;
  absl::flat_hash_map<std::string, std::shared_ptr<uint64_t>> counters_;
  size_t sweep_at_ = 0;
  uint64_t range_deletes_ = 0;
};

}  // namespace ebbkv::kv
