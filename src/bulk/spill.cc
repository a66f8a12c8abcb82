#include "bulk/spill.h"

#include <array>
#include <utility>

#include "absl/status/status_macros.h"
#include "base/coding.h"
#include "storage/digest.h"

namespace ebbkv::bulk {
namespace {

constexpr int64_t kBlockHeaderBytes = sizeof(uint32_t) + sizeof(uint64_t);

absl::Status DamagedSpill() {
  return absl::DataLossError("a temporary file is damaged; check the disk of --temp-dir");
}

}  // namespace

SpillWriter::SpillWriter(std::string directory) : directory_(std::move(directory)) {
  block_.reserve(kSpillBlockBytes);
}

absl::Status SpillWriter::AppendToNextBlock(std::string_view item) {
  ABSL_RETURN_IF_ERROR(WriteBlock(block_));
  block_.clear();
  if (item.size() > kSpillBlockBytes) return WriteBlock(item);
  block_ += item;
  return absl::OkStatus();
}

absl::Status SpillWriter::WriteBlock(std::string_view block) {
  if (block.empty()) return absl::OkStatus();
  if (file_ == nullptr) {
    ABSL_ASSIGN_OR_RETURN(File file, File::Temporary(directory_));
    file_ = std::make_shared<File>(std::move(file));
  }
  std::string header;
  AppendBigEndian(header, static_cast<uint32_t>(block.size()));
  AppendBigEndian(header, storage::Checksum(block));
  size_ += kBlockHeaderBytes + std::ssize(block);
  ABSL_RETURN_IF_ERROR(file_->Write(header));
  return file_->Write(block);
}

absl::StatusOr<Stretch> SpillWriter::Cut() {
  ABSL_RETURN_IF_ERROR(WriteBlock(block_));
  block_.clear();
  return Stretch{file_, std::exchange(cut_, size_), size_};
}

absl::Status SpillReader::ReadBlock() {
  std::array<char, kBlockHeaderBytes> header{};
  ABSL_RETURN_IF_ERROR(rest_.file->ReadAt(rest_.begin, header).status());
  ByteReader fields({header.data(), header.size()});
  const auto size = fields.Read<uint32_t>();
  rest_.begin += kBlockHeaderBytes;
  if (size == 0 || size > rest_.end - rest_.begin) return DamagedSpill();
  block_.reserve(kSpillBlockBytes);  // Or else it would grow to twice a block that was nearly full.
  block_.resize(size);
  ABSL_RETURN_IF_ERROR(rest_.file->ReadAt(rest_.begin, block_).status());
  if (storage::Checksum(block_) != fields.Read<uint64_t>()) return DamagedSpill();
  rest_.begin += size;
  unread_ = block_;
  return absl::OkStatus();
}

}  // namespace ebbkv::bulk
