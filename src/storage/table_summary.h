#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/synchronization/mutex.h"
#include "base/key_range.h"
#include "ebbkv/options.h"
#include "storage/keyspace_tally.h"
#include "storage/record.h"
#include "storage/safe_point.h"

namespace ebbkv::storage {

struct DeletedRange {
  KeyRange range;
  uint64_t sequence;
};

// What a table file says about itself, so that its dead bytes can be counted without reading it.
//
// The histogram gives the expired bytes. Bytes hidden by a newer version or a delete are counted
// from samples. Whether a record is sampled depends only on its key and size, so it stays sampled
// through every compaction. A table that holds a sampled key without sampling it leaves a mark.
// A sample is then hidden exactly when a newer table samples, marks or range-deletes its key.
struct TableSummary : Tally {
  // One record is sampled for about this many bytes.
  static constexpr int64_t kSampleBytes = 256 * kKiB;

  static constexpr size_t kShortStartBytes = 8;
  // A feed's history is deleted by stamp, which comes after a lane of any length. So the sample of
  // such a record has no more than this of the lane, and then the stamp.
  static constexpr size_t kLaneStartBytes = 24;

  struct Sample {
    uint64_t key_hash;
    // Padded with zeros. It places the key among the bounds of regions.
    std::array<char, 32> key_start;
    int64_t weight;  // The bytes that it stands for.
    Deadline deadline;
  };

  std::vector<Sample> samples;
  std::vector<uint64_t> marks;
  std::vector<DeletedRange> deleted_ranges;
  // Empty if it has only one, or was written before tables told them apart.
  std::vector<KeyspaceTally> keyspaces;
  bool has_short_starts = false;  // As such a table does.
  // The versions of transactions, with the times from which they are collectable as deadlines.
  // Their samples have those too. Elsewhere they count as permanent.
  Tally versions;

  std::string_view KeyStartOf(const Sample& sample) const {
    return {sample.key_start.data(), has_short_starts ? kShortStartBytes : sample.key_start.size()};
  }

  // As if each version expired when the safe point passed it.
  TableSummary Behind(const Rises& rises) const;

  static std::optional<TableSummary> Decode(std::string_view bytes);
  std::string Encode() const;
};

// The hashes of all keys that some table has sampled. Thread-safe.
class SampledKeys {
 public:
  void Add(uint64_t key_hash, uint64_t sequence);
  bool Contains(uint64_t key_hash) const;
  size_t size() const;
  // Forgets all but `in_tables`, and those added after `sequence`, whose flush may be under way.
  void Retain(const absl::flat_hash_set<uint64_t>& in_tables, uint64_t sequence);

 private:
  mutable absl::Mutex mutex_;
  absl::flat_hash_map<uint64_t, uint64_t> sequences_ ABSL_GUARDED_BY(mutex_);
};

// Summarises a table as it is written. `sampled_keys` must outlive it.
class TableSummarizer {
 public:
  explicit TableSummarizer(SampledKeys& sampled_keys) : sampled_keys_(sampled_keys) {}

  void AddPut(std::string_view key, const Record& record, uint64_t sequence);
  void AddDelete(std::string_view key);
  void AddDeleteRange(KeyRange range, uint64_t sequence);
  TableSummary Finish();

 private:
  void TallyDelete(std::string_view key, int64_t bytes);

  SampledKeys& sampled_keys_;
  TableSummary summary_;
  TallyBuilder whole_{/*max_samples=*/8192};
  TallyBuilder versions_{/*max_samples=*/8192};
  KeyspaceTallies keyspaces_{/*max_keyspaces=*/256, /*max_samples=*/2048};
};

}  // namespace ebbkv::storage
