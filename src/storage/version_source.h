#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "base/time.h"
#include "storage/engine.h"

namespace ebbkv::storage {

// A put or delete as a table or the WAL holds it, whether or not something newer hides it.
struct Version {
  std::string key;
  uint64_t sequence = 0;
  int64_t bytes = 0;
  bool is_put = false;
  Deadline deadline;
  Deadline collectable;  // A time that the safe point has to reach.
};

// Everything in a store's files at one moment, read without changing or locking them.
// It keeps the files open, so they stay readable when a running node replaces them.
class VersionSource {
 public:
  // Fails if a running node replaces a file just then, which is worth a retry.
  static absl::StatusOr<std::unique_ptr<VersionSource>> Open(const std::string& db_path);
  ~VersionSource();

  const Engine& engine() const { return *engine_; }
  const std::vector<DeletedRange>& deleted_ranges() const { return deleted_ranges_; }

  // In key order, and the newest version of each key first. Can be called once.
  absl::Status ForEach(absl::FunctionRef<void(const Version&)> visit);

 private:
  class Run;
  class TableRun;
  class WalRun;

  VersionSource();

  std::vector<DeletedRange> deleted_ranges_;
  std::vector<std::unique_ptr<Run>> runs_;
  std::unique_ptr<Engine> engine_;
};

}  // namespace ebbkv::storage
