#pragma once

#include <cstdint>
#include <string>

#include "absl/status/status.h"

namespace rocksdb {
class Env;
}

namespace ebbkv::storage {

// How many bytes of effects may be written now.
struct Headroom {
  int64_t for_growth = 0;
  int64_t for_removal = 0;  // Deletes lead to free space, so they may use more.
  int64_t free_disk_bytes = 0;
  absl::Status failure;  // Set if something other than space has stopped writes.

  // What to tell a client whose write does not fit.
  absl::Status Refusal() const;
};

// What to say of a flush or compaction that does not fit.
std::string NeedsDisk(int64_t needed_bytes, int64_t free_bytes);

// Stops writes before the disk is really full, since flushing and reclaiming need space too.
// Thread-safe.
class DiskGuard {
 public:
  static constexpr int64_t kMinReserveBytes = int64_t{2} << 20;

  // `env` must outlive the guard.
  DiskGuard(rocksdb::Env& env, std::string data_dir);

  Headroom Measure(int64_t unflushed_bytes) const;
  int64_t FreeBytes() const;
  // The free space that is kept for flushing and reclaiming.
  int64_t margin() const { return margin_; }

  // Another program can still take the last byte. So a file of up to 3% of the tables is kept while
  // there is room and deleted when there is none, which lets reclaim get started.
  // Both leave a failure for their next call.
  void ResizeReserve(int64_t table_bytes) const;
  void ReleaseReserveIfShort() const;

 private:
  rocksdb::Env& env_;
  std::string data_dir_;
  int64_t margin_;
};

}  // namespace ebbkv::storage
