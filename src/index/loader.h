#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "ebbkv/record_index.h"
#include "hudi/slice.h"
#include "hudi/table.h"
#include "index/family.h"
#include "index/rocks.h"

namespace ebbkv::index {

inline bool Owns(const RecordIndexOptions& options, size_t shard) {
  return std::cmp_equal(shard % options.tasks, options.task);
}

// Brings families up to a view of their table. Not thread-safe.
class Loader {
 public:
  // The first two must outlive it. It builds tables in `staging`, which is on the disk of `rocks`.
  Loader(const RecordIndexOptions& options, Rocks& rocks, std::string staging)
      : options_(options), rocks_(rocks), staging_(std::move(staging)) {}

  // Gives `family`, or a new one if that is null or cannot go on. It calls `before_change` unless
  // it finds nothing to do. After a failure, each shard is whole, and of this view or of its last.
  absl::StatusOr<std::shared_ptr<Family>> Update(const hudi::TableView& view,
                                                 const std::string& partition,
                                                 std::shared_ptr<Family> family,
                                                 absl::FunctionRef<absl::Status()> before_change);
  // Call it once all families have been updated.
  void Prune() { slicer_.Prune(); }

  int64_t shards_loaded() const { return shards_loaded_; }
  int64_t blocks_applied() const { return blocks_applied_; }

 private:
  struct Job {
    size_t shard = 0;
    bool is_whole = false;  // Or else it has only the blocks that the shard lacks.
    hudi::Slice slice;
    ShardState outcome;
    std::vector<std::string> tables;
  };

  absl::StatusOr<Job> PlanShard(const hudi::FileGroup& group, const hudi::Timelines& timelines,
                                const ShardState* had);
  // Before a partition is taken to have no files: whether names give partitions as we expect.
  absl::Status CheckNames(const hudi::TableView& view);
  // Only an index that was built again can have fewer shards than before.
  absl::Status CheckRebuilt(const hudi::TableView& view,
                            std::span<const hudi::FileGroup* const> groups, Family& family);
  absl::Status Run(const std::string* partition, Family& family, bool is_new,
                   std::vector<Job>& jobs);
  absl::Status RunJob(const std::string* partition, Family& family, Job& job,
                      absl::FunctionRef<void(int64_t)> on_progress) const;

  const RecordIndexOptions& options_;
  Rocks& rocks_;
  const std::string staging_;
  hudi::Slicer slicer_;
  bool are_names_checked_ = false;
  int64_t shards_loaded_ = 0;
  int64_t blocks_applied_ = 0;
};

}  // namespace ebbkv::index
