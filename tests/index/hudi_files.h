#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>

#include "ebbkv/record_index.h"

// Writes the files of a record index, for the variants of which there is no real sample.
namespace ebbkv::hudi {

// It has the fields of Hudi's, in their order.
std::string_view MetadataSchema();
// A file id such as UUID-0 is stored as numbers, and any other as text.
std::string EncodeLocation(const RecordLocation& location);

class HFileWriter {
 public:
  explicit HFileWriter(size_t block_bytes = kMiB, bool is_gzip = true)
      : block_bytes_(block_bytes), is_gzip_(is_gzip) {}

  void Add(std::string_view key, std::string_view value);
  std::string Finish();

 private:
  void AppendBlock(std::string_view magic, std::string_view raw);

  const size_t block_bytes_;
  const bool is_gzip_;
  std::string file_;
  std::string block_;
  uint64_t entries_ = 0;
};

enum BlockType : uint8_t { kCommandBlock = 0, kDeleteBlock = 1, kAvroBlock = 3, kHFileBlock = 4 };
enum HeaderId : uint8_t {
  kInstantHeader = 0,
  kTargetHeader = 1,
  kCommandHeader = 3,
  kCompactedHeader = 4
};
using Header = std::map<HeaderId, std::string>;

std::string FrameBlock(BlockType type, const Header& header, std::string_view content);
std::string EncodeDeletes(std::span<const std::string> keys);

}  // namespace ebbkv::hudi
