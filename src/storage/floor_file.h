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

// Holds a stamp that only rises, such as the floor, and a note of up to 4,000 bytes. It is
// overwritten in place, so it works on a full disk, and an idle store's WAL stays empty.
// Not thread-safe.
class FloorFile {
 public:
  // Creates the file if it is missing.
  static absl::StatusOr<std::unique_ptr<FloorFile>> Open(rocksdb::Env& env,
                                                         const std::string& path);
  static absl::StatusOr<Stamp> Read(rocksdb::Env& env, const std::string& path);
  static absl::StatusOr<std::string> ReadNote(rocksdb::Env& env, const std::string& path);

  ~FloorFile();

  Stamp stamp() const { return stamp_; }
  const std::string& note() const { return note_; }
  // OK means synced. If it fails or is torn, the stamp before it is still there.
  absl::Status Write(Stamp stamp, std::string_view note = "");

 private:
  FloorFile();

  std::unique_ptr<rocksdb::RandomRWFile> file_;
  Stamp stamp_;
  std::string note_;
  size_t next_slot_ = 0;
};

}  // namespace ebbkv::storage
