#pragma once

#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "ebbkv/file_system.h"
#include "hudi/slice.h"
#include "hudi/timeline.h"

namespace ebbkv::hudi {

// What a table's record index had at one moment, as far as the names of its files show.
struct TableView {
  // `files` must outlive it. It fails unless the table has a record index, and is of a known
  // version.
  static absl::StatusOr<TableView> Take(const FileSystem& files, const std::string& table);

  // By their shards. None if the index has no such partition, or its first commit is under way.
  absl::StatusOr<std::vector<const FileGroup*>> GroupsOf(const std::string& partition) const;

  std::string directory;
  bool is_partitioned = false;
  Timelines timelines;
  // By partition and shard. A global index has them all under the empty name.
  std::map<std::string, std::map<size_t, FileGroup>> groups;
};

}  // namespace ebbkv::hudi
