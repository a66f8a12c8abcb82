#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/btree_map.h"
#include "base/key_range.h"
#include "kv/command.h"

namespace ebbkv::kv {

// Keeps the first of some records of changes, which come in any order, up to a size. It keeps one
// however large. Not thread-safe.
class Harvest {
 public:
  Harvest(KeyRange positions, int64_t max_bytes)
      : positions_(std::move(positions)), max_bytes_(max_bytes) {}

  // Of all that it has been given, it has those in this range.
  const KeyRange& positions() const { return positions_; }

  void Add(std::string position, std::string record) {
    if (!positions_.Contains(position)) return;
    const int64_t bytes = std::ssize(position) + std::ssize(record);
    if (records_.emplace(std::move(position), std::move(record)).second) bytes_ += bytes;
    while (bytes_ > max_bytes_ && records_.size() > 1) EndAt(records_.rbegin()->first);
  }

  void EndAt(std::string end) {
    if (end >= positions_.end) return;
    for (auto it = records_.lower_bound(end); it != records_.end(); it = records_.erase(it)) {
      bytes_ -= std::ssize(it->first) + std::ssize(it->second);
    }
    positions_.end = std::move(end);
  }

  // In order, with positions as keys.
  std::vector<Row> TakeRows() {
    std::vector<Row> rows;
    rows.reserve(records_.size());
    for (auto& [position, record] : std::exchange(records_, {})) {
      rows.push_back({position, std::move(record)});
    }
    bytes_ = 0;
    return rows;
  }

 private:
  KeyRange positions_;
  const int64_t max_bytes_;
  absl::btree_map<std::string, std::string> records_;
  int64_t bytes_ = 0;
};

}  // namespace ebbkv::kv
