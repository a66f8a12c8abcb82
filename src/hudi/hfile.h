#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/statusor.h"
#include "hudi/extent.h"

namespace ebbkv::hudi {

// Reads an HFile of version 3 from start to end, a block at a time. Not thread-safe.
class HFileReader {
 public:
  static absl::StatusOr<HFileReader> Open(Extent file);

  // Avro's, for the values. Empty if it has none.
  const std::string& schema() const { return schema_; }
  const Extent& file() const { return file_; }
  int64_t bytes_read() const { return next_block_; }

  // False past the last entry. The key and the value last until the next call, or a move.
  absl::StatusOr<bool> Next();
  std::string_view key() const { return key_; }
  std::string_view value() const { return value_; }

 private:
  explicit HFileReader(Extent file) : file_(std::move(file)) {}

  // Gives where the file's info is.
  absl::StatusOr<int64_t> ReadTrailer();
  absl::Status ReadInfo(int64_t offset);
  // Gives its magic, and moves `offset` past it. It fills `block_` only if the magic is `wanted`.
  absl::StatusOr<std::string> ReadBlock(int64_t& offset, std::string_view wanted);

  Extent file_;
  std::string schema_;
  bool is_gzip_ = false;
  bool has_tags_ = false;
  bool has_versions_ = false;
  int64_t data_end_ = 0;
  uint64_t entries_left_ = 0;

  int64_t next_block_ = 0;
  std::string block_;
  size_t next_entry_ = 0;
  std::string_view key_;
  std::string_view value_;
};

}  // namespace ebbkv::hudi
