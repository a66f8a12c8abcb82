#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "hudi/extent.h"

namespace ebbkv::hudi {

// One block of a log file, without its content.
struct LogBlock {
  enum class Kind : uint8_t {
    kRecords,  // Its content is an HFile.
    kDeletes,
    kRollback,
    kOther,  // That an index should not have.
    kTorn,   // Cut short, or damaged.
  };

  Kind kind = Kind::kTorn;
  std::string instant;       // A torn one may not show it.
  bool was_finished = true;  // Even if torn: its writer got to its end, and it was damaged later.
  std::string target;        // Of a rollback.
  // The instants of the blocks that a log compaction has merged into this one.
  std::vector<std::string> replaces;
  Extent schema;
  Extent content;  // Of a torn one, it is empty and where the block begins.
};

// After a torn block it goes on at the next that it finds.
absl::StatusOr<std::vector<LogBlock>> ListBlocks(const Extent& file);

// In the order that the block has them.
absl::StatusOr<std::vector<std::string>> ReadDeletedKeys(const Extent& content);

}  // namespace ebbkv::hudi
