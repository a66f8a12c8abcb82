#include "hudi/log_file.h"

#include <algorithm>
#include <optional>
#include <string_view>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "ebbkv/options.h"
#include "hudi/varint_reader.h"

namespace ebbkv::hudi {
namespace {

constexpr std::string_view kLogMagic = "#HUDI#";
constexpr int64_t kLengthBytes = 8;
// Hudi's headers have about 8 KiB, nearly all for the schema.
constexpr int64_t kUsualHeaderBytes = 16 * kKiB;
constexpr int64_t kMaxHeaderBytes = 16 * kMiB;

LogBlock::Kind KindOfBlock(uint32_t type) {
  using enum LogBlock::Kind;
  if (type == 0) return kRollback;
  if (type == 1) return kDeletes;
  return type == 4 ? kRecords : kOther;
}

// `rest` is the file from the block on, and `head` is the start of that. False if it is too little.
bool ReadHeaderMap(const Extent& rest, std::string_view head, ByteReader& reader, LogBlock& block) {
  enum Id : uint8_t { kInstant, kTarget, kSchema, kCommand, kCompacted };
  for (auto count = reader.Read<uint32_t>(); count > 0; --count) {
    const auto id = reader.Read<uint32_t>();
    const std::string_view text = reader.ReadSized();
    if (!reader.ok()) break;
    if (id == kInstant) block.instant = text;
    if (id == kTarget) block.target = text;
    if (id == kSchema) block.schema = rest.Part(text.data() - head.data(), std::ssize(text));
    if (id == kCompacted) block.replaces = absl::StrSplit(text, ',', absl::SkipEmpty());
  }
  return reader.ok();
}

absl::StatusOr<bool> EndsWithItsLength(const Extent& block) {
  if (block.bytes <= kLengthBytes) return false;
  ABSL_ASSIGN_OR_RETURN(const std::string tail,
                        block.Read(block.bytes - kLengthBytes, kLengthBytes));
  return ByteReader(tail).Read<int64_t>() == block.bytes - kLengthBytes;
}

// Gives the size of the block, or nothing if it is torn.
absl::StatusOr<std::optional<int64_t>> ReadFrame(const Extent& rest, int64_t header_bytes,
                                                 LogBlock& block) {
  ABSL_ASSIGN_OR_RETURN(const std::string head, rest.Read(0, std::min(rest.bytes, header_bytes)));
  ByteReader reader(head);
  if (reader.ReadBytes(kLogMagic.size()) != kLogMagic) return std::nullopt;
  const auto length = reader.Read<uint64_t>();
  const auto version = reader.Read<uint32_t>();
  const auto type = reader.Read<uint32_t>();
  const bool has_header = ReadHeaderMap(rest, head, reader, block);
  const auto content_bytes = reader.Read<uint64_t>();
  if (std::cmp_greater(length, rest.bytes - std::ssize(kLogMagic) - kLengthBytes) ||
      length < kLengthBytes) {
    return std::nullopt;
  }
  const int64_t bytes = std::ssize(kLogMagic) + kLengthBytes + static_cast<int64_t>(length);
  ABSL_ASSIGN_OR_RETURN(const bool is_framed, EndsWithItsLength(rest.Part(0, bytes)));
  if (!is_framed) return std::nullopt;
  if (version != 1) return rest.Unknown(absl::StrCat("a log block of version ", version));
  if ((!has_header || !reader.ok()) && header_bytes < std::min(bytes, kMaxHeaderBytes)) {
    return ReadFrame(rest, std::min(bytes, kMaxHeaderBytes), block);
  }
  const int64_t content_at = std::ssize(head) - std::ssize(reader.rest());
  if (!reader.ok() || std::cmp_greater(content_bytes, bytes - content_at) ||
      block.instant.empty()) {
    return std::nullopt;
  }
  block.kind = KindOfBlock(type);
  block.content = rest.Part(content_at, static_cast<int64_t>(content_bytes));
  return bytes;
}

// Or the end of the file.
absl::StatusOr<int64_t> FindMagic(const Extent& file, int64_t from) {
  for (; from < file.bytes; from += kUsualHeaderBytes) {
    const int64_t count = std::min(file.bytes - from, kUsualHeaderBytes + std::ssize(kLogMagic));
    ABSL_ASSIGN_OR_RETURN(const std::string bytes, file.Read(from, count));
    if (bytes.contains(kLogMagic)) return from + bytes.find(kLogMagic);
  }
  return file.bytes;
}

}  // namespace

absl::StatusOr<std::vector<LogBlock>> ListBlocks(const Extent& file) {
  std::vector<LogBlock> blocks;
  for (int64_t at = 0; at < file.bytes;) {
    LogBlock& block = blocks.emplace_back(LogBlock{.content = file.Part(at, 0)});
    ABSL_ASSIGN_OR_RETURN(const std::optional<int64_t> bytes,
                          ReadFrame(file.Part(at, file.bytes - at), kUsualHeaderBytes, block));
    ABSL_ASSIGN_OR_RETURN(const int64_t end, bytes ? at + *bytes : FindMagic(file, at + 1));
    if (!bytes) {
      ABSL_ASSIGN_OR_RETURN(block.was_finished, EndsWithItsLength(file.Part(at, end - at)));
    }
    at = end;
  }
  return blocks;
}

absl::StatusOr<std::vector<std::string>> ReadDeletedKeys(const Extent& content) {
  // Each release has its own union. In all of them the first is null, and an index uses an integer.
  constexpr int64_t kLastIntegerBranch = 3;
  ABSL_ASSIGN_OR_RETURN(const std::string bytes, content.Read(0, content.bytes));
  ByteReader outer(bytes);
  const auto version = outer.Read<uint32_t>();
  if (outer.ok() && version != 3) {
    return content.Unknown(absl::StrCat("a delete block of version ", version));
  }
  VarintReader reader(outer.ReadSized());
  const auto read_text = [&] {
    return reader.Zigzag() == 0 ? std::string_view() : reader.AvroBytes();
  };
  std::vector<std::string> keys;
  for (int64_t count = reader.Zigzag(); count != 0; count = reader.Zigzag()) {
    if (count < 0) reader.Zigzag();  // The size of these items.
    for (; count != 0 && reader.ok(); count += count < 0 ? 1 : -1) {
      keys.emplace_back(read_text());
      read_text();  // A partition, but not always the record's.
      const int64_t branch = reader.Zigzag();
      if (branch < 0 || branch > kLastIntegerBranch) {
        return content.Unknown("a delete that is not ordered by an integer");
      }
      if (branch != 0) reader.Zigzag();
    }
  }
  if (outer.ok() && reader.ok() && reader.at_end()) return keys;
  return content.Damaged(absl::StrCat("the deletes at byte ", content.offset, " cannot be read"));
}

}  // namespace ebbkv::hudi
