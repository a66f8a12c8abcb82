#include <cstdint>
#include <cstdlib>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/coding.h"
#include "hudi/routing.h"
#include "hudi/slice_reader.h"
#include "index/hudi_files.h"

// A sound HFile or log with any bytes changed must be read without a crash, and give its keys in
// order. So must any schema, record and name.
namespace ebbkv::hudi {
namespace {

class OneFile final : public FileSystem {
 public:
  explicit OneFile(std::string bytes) : bytes_(std::move(bytes)) {}

  absl::StatusOr<std::vector<Entry>> List(const std::string&) const override {
    return std::vector<Entry>();
  }
  absl::StatusOr<std::string> Read(const std::string&, int64_t offset,
                                   int64_t bytes) const override {
    return bytes_.substr(offset, bytes);
  }
  Extent whole() const { return {this, "file", 0, std::ssize(bytes_)}; }

 private:
  std::string bytes_;
};

std::string SoundHFile(bool is_gzip) {
  HFileWriter writer(/*block_bytes=*/100, is_gzip);
  for (const char* key : {"a", "b", "c"}) writer.Add(key, EncodeLocation({"p", key}));
  return writer.Finish();
}

std::string SoundLog() {
  return FrameBlock(kDeleteBlock, {{kInstantHeader, "1"}}, EncodeDeletes({{"b", "a"}})) +
         FrameBlock(kCommandBlock, {{kInstantHeader, "2"}, {kTargetHeader, "0"}}, "") +
         FrameBlock(kHFileBlock, {{kInstantHeader, "1"}, {kCompactedHeader, "0"}},
                    SoundHFile(false));
}

// Each patch is an offset and up to seven bytes. With none of those, it cuts the file off.
std::string Patched(std::string bytes, ByteReader patches) {
  while (!patches.at_end() && !bytes.empty() && patches.ok()) {
    const size_t at = patches.Read<uint16_t>() % bytes.size();
    const std::string_view patch = patches.ReadBytes(patches.Read<uint8_t>() % 8);
    if (patch.empty()) bytes.resize(at);
    patch.copy(&bytes[at], bytes.size() - at);
  }
  return bytes;
}

void ReadAsGroup(std::string bytes, bool is_log, int version) {
  const OneFile file(std::move(bytes));
  const FileGroup group = {{.extent = file.whole(), .instant = "1", .is_log = is_log}};
  const Timelines timelines{version, {}, Timeline({{{"1.commit"}}})};
  const absl::StatusOr<Slice> slice =
      Slicer().Cut(group, is_log ? nullptr : group.data(), timelines);
  if (!slice.ok()) return;
  std::optional<std::string> last;
  const auto check = [&](std::string_view key, const Record& record, const Extent&) {
    if (last && key <= *last) std::abort();
    last = key;
    record.FileId();
    return absl::OkStatus();
  };
  ReadSlice(*slice, check, [](int64_t) {}).IgnoreError();
}

void Check(uint8_t choice, std::string_view bytes) {
  static const std::vector<std::string> kSound = {SoundHFile(false), SoundHFile(true), SoundLog(),
                                                  SoundLog()};
  static const RecordDecoder kDecoder = *RecordDecoder::For(MetadataSchema());
  if (choice % 8 < kSound.size()) {
    ReadAsGroup(Patched(kSound[choice % 8], ByteReader(bytes)), choice % 8 >= 2,
                choice % 2 == 0 ? 6 : 9);
  } else if (choice % 8 == 4) {
    const size_t cut = std::min(bytes.find('\0'), bytes.size());
    VarintReader value(bytes.substr(cut));
    if (const auto schema = AvroSchema::Parse(bytes.substr(0, cut))) {
      schema->Skip(schema->root(), value);
    }
  } else if (Record record; !kDecoder.Decode(bytes, record)) {
    IndexFile::From(std::string(bytes), {}).IgnoreError();
    Timeline({{{std::string(bytes)}}}).IsArchived("1");
    EndOfDateIn(bytes);
    ShardOf(bytes, 3);
  }
}

}  // namespace
}  // namespace ebbkv::hudi

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  if (size > 0) ebbkv::hudi::Check(data[0], {reinterpret_cast<const char*>(data) + 1, size - 1});
  return 0;
}
