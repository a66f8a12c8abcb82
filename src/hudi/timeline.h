#pragma once

#include <map>
#include <span>
#include <string>

#include "ebbkv/file_system.h"

namespace ebbkv::hudi {

// Hudi makes up such instants for the first build of a metadata table.
inline bool IsInitial(const std::string& instant) { return instant.starts_with("00000000000000"); }

// The active instants of a table, as the names of their files show them.
class Timeline {
 public:
  Timeline() = default;
  explicit Timeline(std::span<const FileSystem::Entry> files);

  bool IsComplete(const std::string& instant) const;
  bool IsPending(const std::string& instant) const;
  // In a metadata table, only a compaction completes as a plain commit.
  bool IsCompaction(const std::string& instant) const;
  // Empty if none has completed.
  std::string LastCompaction() const;
  // Empty if none has begun.
  std::string LastClean() const;
  // Whether it is older than all of them.
  bool IsArchived(const std::string& instant) const;
  // When it completed, if the timeline says so. Otherwise the instant itself.
  const std::string& CompletionOf(const std::string& instant) const;

  // Whether a write is under way or has failed, and so may have left half a block.
  bool has_unfinished_writes() const;
  bool is_cleaning() const;

 private:
  struct Instant {
    std::string action;
    bool is_complete = false;
    std::string completion;
  };

  std::map<std::string, Instant> instants_;
};

// Says what counts in the metadata table, which commits each instant before its data table does.
struct Timelines {
  bool CountsLog(const std::string& instant) const;
  bool CountsBase(const std::string& instant) const;

  int version = 0;  // Of the table.
  Timeline metadata;
  Timeline data;
};

}  // namespace ebbkv::hudi
