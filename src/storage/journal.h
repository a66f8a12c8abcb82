#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"

namespace rocksdb {
class Env;
class RandomAccessFile;
class WritableFile;
}  // namespace rocksdb

namespace ebbkv::storage {

// Checksummed records in a directory of numbered files, called segments. It grows at its end and
// is deleted from its start. Not thread-safe. After an error it must not be written to.
class Journal {
 public:
  struct Place {
    uint64_t segment;
    uint64_t offset;
    uint32_t size;
  };
  using Visitor = absl::FunctionRef<absl::Status(std::string_view record, Place)>;

  // Visits all records in order, and starts a new segment. It cuts off the torn part of a commit
  // that a crash has interrupted. Damage before the last commit is DataLoss.
  // `env` must outlive the journal.
  static absl::StatusOr<std::unique_ptr<Journal>> Open(rocksdb::Env& env, std::string path,
                                                       Visitor visit);
  ~Journal();

  // Visits the intact records, and changes nothing. A running node may be writing there.
  static absl::Status Inspect(const std::string& path, Visitor visit);

  // Adds one record, of under 4 GiB. It can be read once it is committed.
  Place Append(std::string_view head, std::string_view body);
  // Writes and syncs what has been appended, if anything has.
  absl::Status Commit();
  absl::StatusOr<std::string> Read(Place place) const;

  // Commits first. Commit() also does this whenever a segment is full.
  absl::Status StartSegment();
  absl::Status DeleteBefore(uint64_t segment);

  uint64_t first_segment() const { return readers_.begin()->first; }
  uint64_t segment() const { return segment_; }
  int64_t uncommitted_bytes() const { return std::ssize(buffer_); }
  int64_t appended_bytes() const { return appended_bytes_; }

 private:
  Journal(rocksdb::Env& env, std::string path);

  std::string PathOf(uint64_t segment) const;
  absl::StatusOr<std::vector<uint64_t>> ListSegments() const;
  absl::Status Replay(uint64_t segment, bool is_last, Visitor visit);
  absl::Status WriteBuffer();
  absl::Status OpenReader(uint64_t segment);

  rocksdb::Env& env_;
  const std::string path_;
  std::map<uint64_t, std::unique_ptr<rocksdb::RandomAccessFile>> readers_;
  std::unique_ptr<rocksdb::WritableFile> writer_;
  uint64_t segment_ = 0;
  uint64_t committed_ = 0;  // Bytes of this segment.
  std::string buffer_;
  int64_t appended_bytes_ = 0;
};

}  // namespace ebbkv::storage
