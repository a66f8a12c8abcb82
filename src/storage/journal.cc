#include "storage/journal.h"

#include <crc32c/crc32c.h>
#include <rocksdb/env.h>
#include <unistd.h>

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "absl/status/status_macros.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "absl/strings/strip.h"
#include "base/coding.h"
#include "ebbkv/options.h"
#include "storage/rocks_status.h"

namespace ebbkv::storage {
namespace {

constexpr std::string_view kSuffix = ".log";
constexpr uint64_t kFullSegmentBytes = 32 * kMiB;
constexpr size_t kMaxIdleBufferBytes = 8 * kMiB;
constexpr size_t kHeaderBytes = 4 + 4 + 4 + 8;

uint32_t ExtendCrc(uint32_t crc, std::string_view bytes) {
  return crc32c::Extend(crc, reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size());
}

// The place is part of it, so that a copy of a frame, inside a value, does not pass for one.
uint32_t HeaderCrc(uint64_t segment, uint64_t offset, std::string_view fields) {
  return ExtendCrc(static_cast<uint32_t>(segment * 0x9e3779b1 + offset), fields);
}

uint32_t RecordCrc(std::string_view head, std::string_view body = {}) {
  return ExtendCrc(ExtendCrc(0, head), body);
}

struct Frame {
  std::string_view record;
  uint64_t committed;  // How much of the segment was synced when it was written.
};

// Empty unless `bytes`, which are at that place, start with an intact frame.
std::optional<Frame> ParseFrame(std::string_view bytes, uint64_t segment, uint64_t offset) {
  if (bytes.size() < kHeaderBytes) return std::nullopt;
  ByteReader reader(bytes);
  if (reader.Read<uint32_t>() != HeaderCrc(segment, offset, bytes.substr(4, kHeaderBytes - 4))) {
    return std::nullopt;
  }
  const auto size = reader.Read<uint32_t>();
  const auto crc = reader.Read<uint32_t>();
  const auto committed = reader.Read<uint64_t>();
  const std::string_view record = reader.ReadBytes(size);
  if (!reader.ok() || RecordCrc(record) != crc) return std::nullopt;
  return Frame{record, committed};
}

// A crash can leave holes in the last commit, but nothing of a later one after them.
bool WasCommitted(std::string_view content, uint64_t segment, uint64_t damage) {
  for (uint64_t offset = damage + 1; offset < content.size(); ++offset) {
    const auto frame = ParseFrame(content.substr(offset), segment, offset);
    if (frame && frame->committed > damage) return true;
  }
  return false;
}

// Gives the offset after the last frame that is intact.
absl::StatusOr<uint64_t> VisitFrames(std::string_view content, uint64_t segment,
                                     Journal::Visitor visit) {
  uint64_t offset = 0;
  while (const auto frame = ParseFrame(content.substr(offset), segment, offset)) {
    const auto size = static_cast<uint32_t>(frame->record.size());
    ABSL_RETURN_IF_ERROR(visit(frame->record, {segment, offset, size}));
    offset += kHeaderBytes + size;
  }
  return offset;
}

absl::Status Damaged(const std::string& path, const auto&... how) {
  return FromRocks(rocksdb::Status::Corruption(absl::StrCat(path, how...)));
}

}  // namespace

Journal::Journal(rocksdb::Env& env, std::string path) : env_(env), path_(std::move(path)) {}
Journal::~Journal() = default;

std::string Journal::PathOf(uint64_t segment) const {
  return absl::StrFormat("%s/%08d%s", path_, segment, kSuffix);
}

absl::StatusOr<std::vector<uint64_t>> Journal::ListSegments() const {
  std::vector<std::string> names;
  ABSL_RETURN_IF_ERROR(FromRocks(env_.GetChildren(path_, &names)));
  std::vector<uint64_t> segments;
  for (std::string_view name : names) {
    uint64_t segment = 0;
    if (absl::ConsumeSuffix(&name, kSuffix) && absl::SimpleAtoi(name, &segment)) {
      segments.push_back(segment);
    }
  }
  std::ranges::sort(segments);
  return segments;
}

absl::Status Journal::Inspect(const std::string& path, Visitor visit) {
  const Journal journal(*rocksdb::Env::Default(), path);
  ABSL_ASSIGN_OR_RETURN(const auto segments, journal.ListSegments());
  for (const uint64_t segment : segments) {
    const std::string file = journal.PathOf(segment);
    std::string content;
    const rocksdb::Status read = rocksdb::ReadFileToString(&journal.env_, file, &content);
    // It may have been deleted since it was listed.
    if (journal.env_.FileExists(file).ok()) ABSL_RETURN_IF_ERROR(FromRocks(read));
    ABSL_RETURN_IF_ERROR(VisitFrames(content, segment, visit).status());
  }
  return absl::OkStatus();
}

absl::StatusOr<std::unique_ptr<Journal>> Journal::Open(rocksdb::Env& env, std::string path,
                                                       Visitor visit) {
  ABSL_RETURN_IF_ERROR(FromRocks(env.CreateDirIfMissing(path)));
  ABSL_RETURN_IF_ERROR(SyncDirectory(env, path + "/.."));
  std::unique_ptr<Journal> journal(new Journal(env, std::move(path)));
  ABSL_ASSIGN_OR_RETURN(const auto segments, journal->ListSegments());
  for (const uint64_t segment : segments) {
    if (segment != segments.front() && segment != journal->segment_ + 1) {
      return Damaged(journal->PathOf(segment - 1), " is missing");
    }
    ABSL_RETURN_IF_ERROR(journal->Replay(segment, segment == segments.back(), visit));
    journal->segment_ = segment;
  }
  ABSL_RETURN_IF_ERROR(journal->StartSegment());
  return journal;
}

absl::Status Journal::Replay(uint64_t segment, bool is_last, Visitor visit) {
  const std::string path = PathOf(segment);
  std::string content;
  ABSL_RETURN_IF_ERROR(FromRocks(rocksdb::ReadFileToString(&env_, path, &content)));
  ABSL_ASSIGN_OR_RETURN(const uint64_t offset, VisitFrames(content, segment, visit));
  if (offset < content.size()) {
    if (!is_last || WasCommitted(content, segment, offset)) {
      return Damaged(path, " fails its checksum at byte ", offset);
    }
    if (truncate(path.c_str(), static_cast<off_t>(offset)) != 0) {
      return absl::ErrnoToStatus(errno, absl::StrCat("cannot cut the torn end off ", path));
    }
  }
  if (is_last) {
    // A process that was killed leaves records that can be read but were never synced.
    std::unique_ptr<rocksdb::WritableFile> file;
    ABSL_RETURN_IF_ERROR(FromRocks(env_.ReopenWritableFile(path, &file, {})));
    ABSL_RETURN_IF_ERROR(FromRocks(file->Fsync()));
  }
  return OpenReader(segment);
}

absl::Status Journal::OpenReader(uint64_t segment) {
  return FromRocks(env_.NewRandomAccessFile(PathOf(segment), &readers_[segment], {}));
}

Journal::Place Journal::Append(std::string_view head, std::string_view body) {
  const Place place{segment_, committed_ + buffer_.size(),
                    static_cast<uint32_t>(head.size() + body.size())};
  std::string fields;
  AppendBigEndian(fields, place.size);
  AppendBigEndian(fields, RecordCrc(head, body));
  AppendBigEndian(fields, committed_);
  AppendBigEndian(buffer_, HeaderCrc(place.segment, place.offset, fields));
  buffer_.append(fields).append(head).append(body);
  appended_bytes_ += static_cast<int64_t>(kHeaderBytes + place.size);
  return place;
}

absl::Status Journal::WriteBuffer() {
  if (buffer_.empty()) return absl::OkStatus();
  ABSL_RETURN_IF_ERROR(FromRocks(writer_->Append(buffer_)));
  ABSL_RETURN_IF_ERROR(FromRocks(writer_->Sync()));
  committed_ += buffer_.size();
  buffer_.clear();
  if (buffer_.capacity() > kMaxIdleBufferBytes) buffer_.shrink_to_fit();
  return absl::OkStatus();
}

absl::Status Journal::Commit() {
  ABSL_RETURN_IF_ERROR(WriteBuffer());
  return committed_ < kFullSegmentBytes ? absl::OkStatus() : StartSegment();
}

absl::StatusOr<std::string> Journal::Read(Place place) const {
  std::string bytes(kHeaderBytes + place.size, '\0');
  rocksdb::Slice read;
  ABSL_RETURN_IF_ERROR(
      FromRocks(readers_.at(place.segment)->Read(place.offset, bytes.size(), &read, bytes.data())));
  if (!ParseFrame(read.ToStringView(), place.segment, place.offset)) {
    return Damaged(PathOf(place.segment), " fails its checksum at byte ", place.offset);
  }
  bytes.erase(0, kHeaderBytes);
  return bytes;
}

absl::Status Journal::StartSegment() {
  ABSL_RETURN_IF_ERROR(WriteBuffer());
  ABSL_RETURN_IF_ERROR(FromRocks(env_.NewWritableFile(PathOf(++segment_), &writer_, {})));
  committed_ = 0;
  ABSL_RETURN_IF_ERROR(SyncDirectory(env_, path_));
  return OpenReader(segment_);
}

absl::Status Journal::DeleteBefore(uint64_t segment) {
  while (first_segment() < segment) {
    ABSL_RETURN_IF_ERROR(FromRocks(env_.DeleteFile(PathOf(first_segment()))));
    readers_.erase(readers_.begin());
    // One by one, so that a crash leaves no gap.
    ABSL_RETURN_IF_ERROR(SyncDirectory(env_, path_));
  }
  return absl::OkStatus();
}

}  // namespace ebbkv::storage
