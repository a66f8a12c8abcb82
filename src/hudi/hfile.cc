#include "hudi/hfile.h"

#include <crc32c/crc32c.h>
#include <libdeflate.h>

#include <algorithm>
#include <array>
#include <memory>

#include "absl/functional/function_ref.h"
#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "ebbkv/options.h"
#include "hudi/varint_reader.h"

namespace ebbkv::hudi {
namespace {

constexpr int64_t kTrailerBytes = 4096;
constexpr int64_t kBlockHeaderBytes = 33;
constexpr int64_t kMaxBlockBytes = 256 * kMiB;
constexpr std::string_view kDataMagic = "DATABLK*";
constexpr auto kOtherMagics =
    std::to_array<std::string_view>({"METABLKc", "IDXROOT2", "IDXLEAF2", "IDXINTE2", "BLMFBLK2"});

// A protobuf message whose fields are integers or bytes. False for damage.
using FieldVisitor =
    absl::FunctionRef<void(uint64_t field, uint64_t number, std::string_view bytes)>;
bool ForEachField(std::string_view message, FieldVisitor visit) {
  constexpr uint64_t kInteger = 0;
  constexpr uint64_t kBytes = 2;
  VarintReader reader(message);
  while (reader.ok() && !reader.at_end()) {
    const uint64_t tag = reader.Varint();
    if (tag % 8 != kInteger && tag % 8 != kBytes) return false;
    const uint64_t number = reader.Varint();
    visit(tag / 8, number, reader.ReadBytes(tag % 8 == kBytes ? number : 0));
  }
  return reader.ok();
}

// `type` is 0 for none, 1 for CRC32 and 2 for CRC32C.
bool MatchesChecksums(uint8_t type, size_t chunk_bytes, std::string_view data, ByteReader sums) {
  if (type == 0) return true;
  for (size_t at = 0; chunk_bytes > 0 && at < data.size(); at += chunk_bytes) {
    const std::string_view chunk = data.substr(at, chunk_bytes);
    const uint32_t sum = type == 1 ? libdeflate_crc32(0, chunk.data(), chunk.size())
                                   : crc32c::Crc32c(chunk.data(), chunk.size());
    if (sum != sums.Read<uint32_t>() || !sums.ok()) return false;
  }
  return type <= 2 && chunk_bytes > 0;
}

bool Gunzip(std::string_view packed, size_t size, std::string& out) {
  constexpr size_t kBestRatio = 1032;
  if (size > packed.size() * kBestRatio) return false;
  out.resize(size);
  const std::unique_ptr<libdeflate_decompressor, decltype(&libdeflate_free_decompressor)> inflater(
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  return inflater != nullptr &&
         libdeflate_gzip_decompress(inflater.get(), packed.data(), packed.size(), out.data(), size,
                                    nullptr) == LIBDEFLATE_SUCCESS;
}

// Hadoop's: a first byte below -112 counts those that follow.
void SkipVlong(ByteReader& reader) {
  const auto first = reader.Read<int8_t>();
  if (first < -112) reader.ReadBytes(first < -120 ? -120 - first : -112 - first);
}

}  // namespace

absl::StatusOr<HFileReader> HFileReader::Open(Extent file) {
  HFileReader reader(std::move(file));
  ABSL_ASSIGN_OR_RETURN(const int64_t info, reader.ReadTrailer());
  ABSL_RETURN_IF_ERROR(reader.ReadInfo(info));
  return reader;
}

absl::StatusOr<int64_t> HFileReader::ReadTrailer() {
  enum Field : uint8_t { kInfoOffset = 1, kDataEnd = 2, kEntries = 7, kCodec = 12 };
  enum Codec : uint8_t { kGzip = 1, kNone = 2 };
  if (file_.bytes < kTrailerBytes) return file_.Damaged("it is too short for an HFile");
  ABSL_ASSIGN_OR_RETURN(const std::string trailer,
                        file_.Read(file_.bytes - kTrailerBytes, kTrailerBytes));
  VarintReader reader(trailer);
  const uint32_t version =
      ByteReader(trailer.substr(kTrailerBytes - 4)).Read<uint32_t>() & 0xffffff;
  // Before version 3, the trailer was shorter.
  const size_t start = version == 2 ? kTrailerBytes - 212 : 0;
  if (!trailer.substr(start).starts_with("TRABLK\"$")) {
    return file_.Damaged("it does not end as an HFile does");
  }
  if (version != 3) return file_.Unknown(absl::StrCat("HFile version ", version));

  std::array<uint64_t, kCodec + 1> fields{};
  fields[kCodec] = kNone;
  reader.ReadBytes(kDataMagic.size());
  const bool is_whole =
      ForEachField(reader.ReadBytes(reader.Varint()), [&](uint64_t field, uint64_t number, auto) {
        if (field < fields.size()) fields[field] = number;
      });
  if (!is_whole || !reader.ok() ||
      std::cmp_greater(std::max(fields[kInfoOffset], fields[kDataEnd]), file_.bytes)) {
    return file_.Damaged("its trailer cannot be read");
  }
  if (fields[kCodec] != kGzip && fields[kCodec] != kNone) {
    return file_.Unknown(absl::StrCat("compression codec ", fields[kCodec], ", not gzip or none"));
  }
  is_gzip_ = fields[kCodec] == kGzip;
  data_end_ = static_cast<int64_t>(fields[kDataEnd]);
  entries_left_ = fields[kEntries];
  return fields[kInfoOffset];
}

absl::Status HFileReader::ReadInfo(int64_t offset) {
  ABSL_RETURN_IF_ERROR(ReadBlock(offset, "FILEINF2").status());
  const std::string info = std::exchange(block_, {});
  VarintReader reader(info);
  bool is_whole = reader.ReadBytes(4) == "PBUF";
  const auto take_pair = [&](uint64_t, uint64_t, std::string_view pair) {
    std::array<std::string_view, 2> parts;
    is_whole &= ForEachField(pair, [&](uint64_t field, uint64_t, std::string_view bytes) {
      if (field == 1 || field == 2) parts[field - 1] = bytes;
    });
    if (parts[0] == "schema") schema_ = parts[1];
    has_versions_ |= parts[0] == "KEY_VALUE_VERSION" && ByteReader(parts[1]).Read<uint32_t>() == 1;
    has_tags_ |= parts[0] == "hfile.MAX_TAGS_LEN";
  };
  if (ForEachField(reader.ReadBytes(reader.Varint()), take_pair) && is_whole && reader.ok()) {
    return absl::OkStatus();
  }
  return file_.Damaged("its file info cannot be read");
}

absl::StatusOr<std::string> HFileReader::ReadBlock(int64_t& offset, std::string_view wanted) {
  ABSL_ASSIGN_OR_RETURN(const std::string head, file_.Read(offset, kBlockHeaderBytes));
  ByteReader header(head);
  std::string magic(header.ReadBytes(kDataMagic.size()));
  const int64_t stored_bytes = kBlockHeaderBytes + header.Read<uint32_t>();
  const auto raw_bytes = header.Read<uint32_t>();
  header.Read<uint64_t>();
  const auto checksum_type = header.Read<uint8_t>();
  const auto chunk_bytes = header.Read<uint32_t>();
  const int64_t summed_bytes = header.Read<uint32_t>();
  const int64_t begin = std::exchange(offset, offset + stored_bytes);
  if (magic != wanted) return magic;

  const auto damaged = [&](std::string_view how) {
    return file_.Damaged(absl::StrCat("the block at byte ", file_.offset + begin, " ", how));
  };
  if (std::max<int64_t>(stored_bytes, raw_bytes) > kMaxBlockBytes ||
      summed_bytes < kBlockHeaderBytes || summed_bytes > stored_bytes) {
    return damaged("has sizes that cannot be");
  }
  ABSL_ASSIGN_OR_RETURN(const std::string stored, file_.Read(begin, stored_bytes));
  const std::string_view summed = std::string_view(stored).substr(0, summed_bytes);
  if (!MatchesChecksums(checksum_type, chunk_bytes, summed,
                        ByteReader(std::string_view(stored).substr(summed_bytes)))) {
    return damaged("does not match its checksum");
  }
  const std::string_view payload = summed.substr(kBlockHeaderBytes);
  if (!is_gzip_) block_ = payload;
  if (is_gzip_ ? !Gunzip(payload, raw_bytes, block_) : block_.size() != raw_bytes) {
    return damaged("cannot be unpacked");
  }
  return magic;
}

absl::StatusOr<bool> HFileReader::Next() {
  while (next_entry_ == block_.size()) {
    if (next_block_ >= data_end_) {
      return entries_left_ == 0 ? absl::StatusOr<bool>(false)
                                : file_.Damaged("it lacks some of its entries");
    }
    block_.clear();
    next_entry_ = 0;
    ABSL_ASSIGN_OR_RETURN(const std::string magic, ReadBlock(next_block_, kDataMagic));
    if (magic != kDataMagic && !std::ranges::contains(kOtherMagics, magic)) {
      return file_.Damaged("a block is of no known kind");
    }
  }
  ByteReader entry(std::string_view(block_).substr(next_entry_));
  const auto key_bytes = entry.Read<uint32_t>();
  const auto value_bytes = entry.Read<uint32_t>();
  // HBase's key goes on with a column and a time.
  ByteReader key(entry.ReadBytes(key_bytes));
  key_ = key.ReadBytes(key.Read<uint16_t>());
  value_ = entry.ReadBytes(value_bytes);
  if (has_tags_) entry.ReadBytes(entry.Read<uint16_t>());
  if (has_versions_) SkipVlong(entry);
  if (!entry.ok() || !key.ok() || entries_left_ == 0) {
    return file_.Damaged("an entry cannot be read");
  }
  --entries_left_;
  next_entry_ = block_.size() - entry.rest().size();
  return true;
}

}  // namespace ebbkv::hudi
