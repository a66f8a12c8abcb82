#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/node_hash_set.h"
#include "absl/synchronization/mutex.h"
#include "base/coding.h"
#include "ebbkv/record_index.h"
#include "hudi/record.h"

namespace ebbkv::index {

// Numbers the file groups and the instants of one family, so that a record's value is two varints.
// Thread-safe.
class Dictionary {
 public:
  // Remembers what it has asked for, and so seldom takes the lock. Not thread-safe.
  class Encoder {
   public:
    explicit Encoder(Dictionary& dictionary) : dictionary_(dictionary) {}

    // It lasts until the next call.
    std::string_view Encode(const hudi::Record& record);

   private:
    // The fields of a record that name its group. The texts are in `texts_`.
    using Fields =
        std::tuple<int64_t, int64_t, int64_t, int64_t, std::string_view, std::string_view>;

    Dictionary& dictionary_;
    absl::node_hash_set<std::string> texts_;
    absl::flat_hash_map<Fields, uint32_t> groups_;
    absl::flat_hash_map<int64_t, uint32_t> instants_;
    std::string value_;
  };

  // Empty for damage.
  std::optional<RecordLocation> Decode(std::string_view value) const;

  void Save(std::string& out) const;
  void Restore(ByteReader& reader);

 private:
  using Group = std::pair<std::string, std::string>;  // The partition and the file id.

  uint32_t NumberGroup(Group group);
  uint32_t NumberInstant(int64_t instant);

  mutable absl::Mutex mutex_;
  std::vector<Group> groups_ ABSL_GUARDED_BY(mutex_);
  std::vector<int64_t> instants_ ABSL_GUARDED_BY(mutex_);
  absl::flat_hash_map<Group, uint32_t> group_numbers_ ABSL_GUARDED_BY(mutex_);
  absl::flat_hash_map<int64_t, uint32_t> instant_numbers_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace ebbkv::index
