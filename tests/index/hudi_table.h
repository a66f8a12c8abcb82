#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "ebbkv/record_index.h"

namespace ebbkv::hudi {

// A table with a record index, on disk, that changes as Hudi's writers and services change one.
class FakeTable {
 public:
  // By partition, which in a global index is empty, and key.
  using Records = std::map<std::pair<std::string, std::string>, RecordLocation>;
  using Changes = std::vector<RecordChange>;

  FakeTable(std::string path, int version, bool is_partitioned, size_t shards = 3);

  // Writes the logs, and completes the instant in the metadata table alone.
  std::string Prepare(const Changes& changes);
  void Complete(const std::string& instant);
  void Commit(const Changes& changes) { Complete(Prepare(changes)); }
  // Of the last instant, whether it has completed or not.
  void RollBack(const std::string& instant);

  // Without `completes`, later logs of version 6 are named after it, and its bases do not count.
  void Compact(bool completes = true);
  // Deletes the slices before the last.
  void Clean();
  // Leaves a clean pending that has so far deleted only the files of `instant`.
  void BeginToClean(const std::string& instant);
  // Takes all but the last commit off both timelines.
  void Archive();

  // For a caller that writes its own. It counts at once.
  std::string NewBaseInstant();
  std::string BasePath(const std::string& partition, size_t shard,
                       const std::string& instant) const;
  void AppendToLog(const std::string& partition, size_t shard, const std::string& instant,
                   const std::string& bytes);

  const std::string& path() const { return path_; }
  std::string index_path() const { return path_ + "/.hoodie/metadata/record_index"; }
  // Those that have been committed.
  Records records() const;

 private:
  std::string NewInstant();
  std::string GroupId(const std::string& partition, size_t shard) const;
  std::string TimelinePath(bool of_metadata) const;
  void Mark(bool of_metadata, const std::string& instant, const std::string& action,
            bool is_complete);
  void Unmark(const std::string& instant) const;
  void StartGroups(const std::string& partition, const std::string& instant);

  const std::string path_;
  const int version_;
  const bool is_partitioned_;
  const size_t shards_;
  int64_t clock_ = 20'310'101'000'000'000;
  std::map<std::string, std::string>
      slices_;  // By partition, the instant that names its logs in version 6.
  std::string compacted_at_;
  std::map<std::string, Changes> prepared_;
  std::map<std::string, Changes> committed_;
};

void WriteBytes(const std::string& path, std::string_view bytes, bool appends = false);

}  // namespace ebbkv::hudi
