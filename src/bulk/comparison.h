#pragma once

#include <functional>
#include <optional>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "base/key_range.h"
#include "bulk/batch.h"
#include "bulk/cluster.h"

namespace ebbkv::bulk {

// Compares all the keys of a range with rows. It goes by checksums, and reads only the stretches in
// which those differ. Not thread-safe.
class Comparison {
 public:
  // One of the two is null if that side lacks the key. A row that has expired is never lacking.
  using Visitor = std::function<absl::Status(std::string_view key, const Row* wanted,
                                             const storage::Record* stored)>;

  // The range is in one keyspace. `differs` is called in the order of the keys.
  Comparison(Cluster& cluster, KeyRange range, Visitor differs)
      : cluster_(cluster), rest_(std::move(range)), differs_(std::move(differs)) {}

  // Keys have to rise. Only the hash of the value counts.
  absl::Status Add(Row row);
  absl::Status Finish();

 private:
  absl::Status CompareUpTo(const std::string& end);
  absl::Status CompareKeyByKey(Rows rows, const KeyRange& range);

  Cluster& cluster_;
  KeyRange rest_;
  const Visitor differs_;
  std::optional<Batch> batch_;
};

}  // namespace ebbkv::bulk
