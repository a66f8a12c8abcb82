#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "bulk/file.h"

// Items of any size, kept in a temporary file in checksummed blocks, and read back in order.
namespace ebbkv::bulk {

inline constexpr size_t kSpillBlockBytes = size_t{128} << 10;

// The file lasts as long as any of its stretches.
struct Stretch {
  std::shared_ptr<const File> file;
  int64_t begin = 0;
  int64_t end = 0;
};

class SpillWriter {
 public:
  explicit SpillWriter(std::string directory);

  // An item that is larger than a block has one to itself.
  absl::Status Append(std::string_view item) {
    if (block_.size() + item.size() > kSpillBlockBytes) return AppendToNextBlock(item);
    block_ += item;
    return absl::OkStatus();
  }
  // Gives what was appended since the last call.
  absl::StatusOr<Stretch> Cut();

 private:
  absl::Status AppendToNextBlock(std::string_view item);
  absl::Status WriteBlock(std::string_view block);

  const std::string directory_;
  std::shared_ptr<File> file_;
  std::string block_;
  int64_t cut_ = 0;
  int64_t size_ = 0;
};

class SpillReader {
 public:
  explicit SpillReader(Stretch stretch) : rest_(std::move(stretch)) {}

  bool at_end() const { return unread_.empty() && rest_.begin == rest_.end; }

  // The next bytes, which are all in one item. They last until the next item is begun.
  absl::StatusOr<std::string_view> Take(size_t size) {
    if (unread_.size() < size) {
      if (absl::Status status = ReadBlock(); !status.ok()) return status;
    }
    const std::string_view bytes = unread_.substr(0, size);
    unread_.remove_prefix(size);
    return bytes;
  }
  // Frees the memory of a large item that was taken.
  void Shrink() {
    if (block_.size() > kSpillBlockBytes) std::string().swap(block_);
  }

 private:
  absl::Status ReadBlock();

  Stretch rest_;
  std::string block_;
  std::string_view unread_;
};

}  // namespace ebbkv::bulk
