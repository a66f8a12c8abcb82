#include "storage/floor_file.h"

#include <crc32c/crc32c.h>
#include <rocksdb/env.h>

#include <optional>

#include "absl/status/status_macros.h"
#include "base/coding.h"
#include "storage/rocks_status.h"

namespace ebbkv::storage {
namespace {

// Two slots, written in turn, each in a disk sector of its own.
constexpr size_t kSlots = 2;
constexpr size_t kSlotBytes = 4096;

std::string EncodeSlot(Stamp stamp, std::string_view note = "") {
  std::string slot;
  AppendBigEndian(slot, stamp.bits());
  AppendBigEndian(slot, crc32c::Crc32c(absl::StrCat(slot, note)));
  AppendSized(slot, note);
  return slot;
}

struct Latest {
  Stamp stamp;
  size_t slot;
  std::string note;
};

absl::StatusOr<Latest> ReadLatest(rocksdb::Env& env, const std::string& path) {
  std::string bytes;
  ABSL_RETURN_IF_ERROR(FromRocks(rocksdb::ReadFileToString(&env, path, &bytes)));
  std::optional<Latest> latest;
  ByteReader file(bytes);
  for (size_t slot = 0; slot < kSlots; ++slot) {
    const std::string_view stored = file.ReadBytes(kSlotBytes);
    ByteReader fields(stored);
    const Stamp stamp(fields.Read<uint64_t>());
    fields.Read<uint32_t>();
    const std::string note(fields.ReadSized());
    const bool intact = stored.starts_with(EncodeSlot(stamp, note));
    if (intact && (!latest || stamp > latest->stamp)) latest = {stamp, slot, note};
  }
  if (latest) return *latest;
  return absl::DataLossError(
      absl::StrCat(path, " is damaged; make sure that the clock is right, then delete that file"));
}

absl::Status Create(rocksdb::Env& env, const std::string& path) {
  std::string bytes = EncodeSlot(Stamp());
  bytes.resize(kSlots * kSlotBytes);
  const std::string draft = path + ".new";
  ABSL_RETURN_IF_ERROR(
      FromRocks(rocksdb::WriteStringToFile(&env, bytes, draft, /*should_sync=*/true)));
  ABSL_RETURN_IF_ERROR(FromRocks(env.RenameFile(draft, path)));
  return SyncDirectory(env, path.substr(0, path.rfind('/')));
}

}  // namespace

FloorFile::FloorFile() = default;
FloorFile::~FloorFile() = default;

absl::StatusOr<std::unique_ptr<FloorFile>> FloorFile::Open(rocksdb::Env& env,
                                                           const std::string& path) {
  if (env.FileExists(path).IsNotFound()) ABSL_RETURN_IF_ERROR(Create(env, path));
  ABSL_ASSIGN_OR_RETURN(const Latest latest, ReadLatest(env, path));
  std::unique_ptr<FloorFile> floor(new FloorFile);
  floor->stamp_ = latest.stamp;
  floor->note_ = latest.note;
  floor->next_slot_ = (latest.slot + 1) % kSlots;
  ABSL_RETURN_IF_ERROR(FromRocks(env.NewRandomRWFile(path, &floor->file_, {})));
  // A process that was killed may have written the stamp without syncing it.
  ABSL_RETURN_IF_ERROR(FromRocks(floor->file_->Sync()));
  return floor;
}

absl::StatusOr<Stamp> FloorFile::Read(rocksdb::Env& env, const std::string& path) {
  ABSL_ASSIGN_OR_RETURN(const Latest latest, ReadLatest(env, path));
  return latest.stamp;
}

absl::StatusOr<std::string> FloorFile::ReadNote(rocksdb::Env& env, const std::string& path) {
  ABSL_ASSIGN_OR_RETURN(Latest latest, ReadLatest(env, path));
  return std::move(latest.note);
}

absl::Status FloorFile::Write(Stamp stamp, std::string_view note) {
  ABSL_RETURN_IF_ERROR(FromRocks(file_->Write(next_slot_ * kSlotBytes, EncodeSlot(stamp, note))));
  ABSL_RETURN_IF_ERROR(FromRocks(file_->Sync()));
  stamp_ = stamp;
  note_ = note;
  next_slot_ = (next_slot_ + 1) % kSlots;
  return absl::OkStatus();
}

}  // namespace ebbkv::storage
