#include "index/hudi_files.h"

#include <zlib.h>

#include <utility>

#include "absl/log/check.h"
#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "base/coding.h"
#include "base/time.h"

namespace ebbkv::hudi {
namespace {

std::string Varint(uint64_t number) {
  std::string bytes;
  for (; number >= 0x80; number >>= 7) bytes += static_cast<char>(number | 0x80);
  return bytes + static_cast<char>(number);
}

std::string AvroLong(int64_t number) {
  return Varint(static_cast<uint64_t>(number) << 1 ^ (number >> 63));
}
std::string AvroString(std::string_view text) {
  return absl::StrCat(AvroLong(std::ssize(text)), text);
}
// The second branch of a union, and the first, which is null.
std::string Some(const std::string& value) { return "\x02" + value; }
std::string Nulls(size_t count) { return std::string(count, '\0'); }

std::string ProtoNumber(int field, uint64_t number) { return Varint(field * 8) + Varint(number); }
std::string Delimited(std::string_view bytes) { return absl::StrCat(Varint(bytes.size()), bytes); }
std::string ProtoBytes(int field, std::string_view bytes) {
  return Varint(field * 8 + 2) + Delimited(bytes);
}

std::string Gzip(std::string_view raw) {
  std::string packed(compressBound(raw.size()) + 32, '\0');
  z_stream stream{.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(raw.data())),
                  .avail_in = static_cast<uInt>(raw.size()),
                  .next_out = reinterpret_cast<Bytef*>(packed.data()),
                  .avail_out = static_cast<uInt>(packed.size())};
  CHECK_EQ(deflateInit2(&stream, 6, Z_DEFLATED, MAX_WBITS + 16, 8, Z_DEFAULT_STRATEGY), Z_OK);
  CHECK_EQ(deflate(&stream, Z_FINISH), Z_STREAM_END);
  packed.resize(stream.total_out);
  deflateEnd(&stream);
  return packed;
}

}  // namespace

std::string_view MetadataSchema() {
  return R"({"type":"record","name":"Metadata","namespace":"test","fields":[
    {"name":"_hoodie_commit_time","type":["null","string"]},{"name":"_hoodie_commit_seqno","type":["null","string"]},
    {"name":"_hoodie_record_key","type":["null","string"]},{"name":"_hoodie_partition_path","type":["null","string"]},
    {"name":"_hoodie_file_name","type":["null","string"]},{"name":"key","type":{"type":"string"}},
    {"name":"type","type":"int"},
    {"name":"filesystemMetadata","type":["null",{"type":"map","values":
      {"type":"record","name":"File","fields":[{"name":"size","type":"long"},{"name":"gone","type":"boolean"}]}}]},
    {"name":"BloomFilterMetadata","type":["null",{"type":"array","items":"test.File"}]},
    {"name":"ColumnStatsMetadata","type":["null",{"type":"fixed","name":"Four","size":4},"Metadata"]},
    {"name":"recordIndexMetadata","type":["null",{"type":"record","name":"Location","fields":[
      {"name":"partitionName","type":["null","string"]},{"name":"fileIdHighBits","type":["null","long"]},
      {"name":"fileIdLowBits","type":["null","long"]},{"name":"fileIndex","type":["null","int"]},
      {"name":"fileId","type":["null","string"]},{"name":"instantTime","type":["null","long"]},
      {"name":"fileIdEncoding","type":"int"},{"name":"position","type":["null","long"]}]}]},
    {"name":"SecondaryIndexMetadata","type":["null","File"]}]})";
}

std::string EncodeLocation(const RecordLocation& location) {
  const std::string& id = location.file_id;
  std::string uuid;
  int file_index = -1;
  const bool is_uuid =
      id.size() >= 36 &&
      absl::HexStringToBytes(absl::StrReplaceAll(id.substr(0, 36), {{"-", ""}}), &uuid) &&
      (id.size() == 36 || absl::SimpleAtoi(id.substr(37), &file_index));
  ByteReader bits(is_uuid ? uuid : std::string_view());
  const auto high = bits.Read<int64_t>();
  return absl::StrCat(Nulls(6), AvroLong(5), Nulls(3), "\x02", Some(AvroString(location.partition)),
                      Some(AvroLong(high)), Some(AvroLong(bits.Read<int64_t>())),
                      Some(AvroLong(file_index)), Some(AvroString(is_uuid ? "" : id)),
                      Some(AvroLong(ToUnixMillis(location.instant))), AvroLong(is_uuid ? 0 : 1),
                      Nulls(2));
}

void HFileWriter::Add(std::string_view key, std::string_view value) {
  constexpr std::string_view kColumnAndTime("\0\x7f\xff\xff\xff\xff\xff\xff\xff\x04", 10);
  AppendBigEndian(block_, static_cast<uint32_t>(2 + key.size() + kColumnAndTime.size()));
  AppendBigEndian(block_, static_cast<uint32_t>(value.size()));
  AppendBigEndian(block_, static_cast<uint16_t>(key.size()));
  absl::StrAppend(&block_, key, kColumnAndTime, value, Nulls(1));
  ++entries_;
  if (block_.size() >= block_bytes_) AppendBlock("DATABLK*", std::exchange(block_, {}));
}

void HFileWriter::AppendBlock(std::string_view magic, std::string_view raw) {
  constexpr uint32_t kHeaderBytes = 33;
  constexpr uint32_t kChunkBytes = 16'384;
  const std::string payload = is_gzip_ ? Gzip(raw) : std::string(raw);
  const uint32_t summed = kHeaderBytes + payload.size();
  const std::string sums = Nulls(size_t{4} * ((summed + kChunkBytes - 1) / kChunkBytes));
  file_ += magic;
  AppendBigEndian(file_, static_cast<uint32_t>(payload.size() + sums.size()));
  AppendBigEndian(file_, static_cast<uint32_t>(raw.size()));
  file_ += Nulls(9);  // The block before, and no checksums.
  AppendBigEndian(file_, kChunkBytes);
  AppendBigEndian(file_, summed);
  file_ += payload + sums;
}

std::string HFileWriter::Finish() {
  if (!block_.empty()) AppendBlock("DATABLK*", block_);
  const size_t data_end = file_.size();
  AppendBlock("IDXROOT2", "");
  const size_t info = file_.size();
  const auto pair = [](std::string_view name, std::string_view value) {
    return ProtoBytes(1, ProtoBytes(1, name) + ProtoBytes(2, value));
  };
  AppendBlock("FILEINF2", "PBUF" + Delimited(pair("KEY_VALUE_VERSION", Nulls(3) + "\x01") +
                                             pair("schema", MetadataSchema())));
  std::string trailer =
      "TRABLK\"$" + Delimited(ProtoNumber(1, info) + ProtoNumber(2, data_end) +
                              ProtoNumber(7, entries_) + ProtoNumber(12, is_gzip_ ? 1 : 2));
  trailer.resize(4095);
  return std::move(file_) + trailer + "\x03";
}

std::string FrameBlock(BlockType type, const Header& header, std::string_view content) {
  std::string body;
  for (const size_t number : {size_t{1}, size_t{type}, header.size()}) {
    AppendBigEndian(body, static_cast<uint32_t>(number));
  }
  for (const auto& [id, text] : header) {
    AppendBigEndian(body, uint32_t{id});
    AppendSized(body, text);
  }
  AppendBigEndian(body, uint64_t{content.size()});
  absl::StrAppend(&body, content, Nulls(4));
  std::string block = "#HUDI#";
  AppendBigEndian(block, uint64_t{body.size() + 8});
  block += body;
  AppendBigEndian(block, uint64_t{block.size()});
  return block;
}

std::string EncodeDeletes(std::span<const std::string> keys) {
  std::string list = keys.empty() ? "" : AvroLong(std::ssize(keys));
  for (const std::string& key : keys) {
    absl::StrAppend(&list, Some(AvroString(key)), Some(AvroString("record_index")), AvroLong(2),
                    Nulls(1));
  }
  std::string content;
  AppendBigEndian(content, uint32_t{3});
  AppendSized(content, list + Nulls(1));
  return content;
}

}  // namespace ebbkv::hudi
