#pragma once

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "base/time.h"

namespace rocksdb {
class Env;
class RandomRWFile;
}  // namespace rocksdb

namespace ebbkv::storage {

// Holds the stamp of the last entry that had no effects. It is overwritten in place, so the floor
// can rise on a full disk, and an idle store's WAL stays empty. Not thread-safe.
class FloorFile {
 public:
  // Creates the file if it is missing.
  static absl::StatusOr<std::unique_ptr<FloorFile>> Open(rocksdb::Env& env,
                                                         const std::string& path);
  static absl::StatusOr<Stamp> Read(rocksdb::Env& env, const std::string& path);

  ~FloorFile();

  Stamp stamp() const { return stamp_; }
  // OK means synced. If it fails or is torn, the stamp before it is still there.
  absl::Status Write(Stamp stamp);

 private:
  FloorFile();

  std::unique_ptr<rocksdb::RandomRWFile> file_;
  Stamp stamp_;
  size_t next_slot_ = 0;
};

}  // namespace ebbkv::storage
