#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "hudi/extent.h"
#include "hudi/log_file.h"
#include "hudi/timeline.h"

namespace ebbkv::hudi {

// A base file or a log file of the index, as its name describes it.
struct IndexFile {
  // Empty for any other file. It fails for one of the index that is not named as we know them.
  static absl::StatusOr<std::optional<IndexFile>> From(const std::string& name, Extent extent);

  Extent extent;
  std::string partition;  // Empty in a global index.
  size_t shard = 0;
  std::string instant;
  bool is_log = false;
  int64_t log_number = 0;
  std::string write_token;
};

// All that one shard has on disk, whether it counts or not.
using FileGroup = std::vector<IndexFile>;

// What makes up a shard: a base, if it has one, and the blocks after that in their order.
struct Slice {
  int64_t log_bytes() const;

  std::optional<IndexFile> base;
  std::vector<LogBlock> blocks;  // Of records and of deletes.
};

// Works out slices. It remembers the blocks of the logs that it has listed. Not thread-safe.
class Slicer {
 public:
  // The newest base that counts, or null.
  static const IndexFile* NewestBase(const FileGroup& group, const Timelines& timelines);

  // From `base`, which may be null or older than the newest, up to the present.
  absl::StatusOr<Slice> Cut(const FileGroup& group, const IndexFile* base,
                            const Timelines& timelines);
  // Forgets the logs that no Cut() has needed since the last call.
  void Prune();

 private:
  struct Listed {
    int64_t bytes = -1;
    std::vector<LogBlock> blocks;
    bool is_needed = false;
  };

  std::map<std::string, Listed> listed_;  // By path.
};

}  // namespace ebbkv::hudi
