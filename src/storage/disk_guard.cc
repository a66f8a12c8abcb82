#include "storage/disk_guard.h"

#include <rocksdb/env.h>

#include <algorithm>
#include <bit>
#include <filesystem>
#include <limits>
#include <utility>

#include "absl/strings/str_cat.h"
#include "base/units.h"
#include "ebbkv/options.h"
#include "storage/data_dir.h"

namespace ebbkv::storage {
namespace {

// Enough to rewrite any one table.
constexpr int64_t kMaxReserveBytes = 64 * kMiB;

int64_t MarginFor(const std::string& path) {
  std::error_code ignored;
  const uintmax_t capacity = std::filesystem::space(path, ignored).capacity;
  return static_cast<int64_t>(std::clamp<uintmax_t>(capacity / 10, 4 * kMiB, 256 * kMiB));
}

}  // namespace

absl::Status Headroom::Refusal() const {
  if (!failure.ok()) return failure;
  return absl::ResourceExhaustedError(absl::StrCat(
      "the disk is full (", FormatBytes(free_disk_bytes),
      " left, kept for reclaim), so nothing was written; writes resume by themselves once keys "
      "expire or are deleted, or space is added"));
}

std::string NeedsDisk(int64_t needed_bytes, int64_t free_bytes) {
  return absl::StrCat("it needs ", FormatBytes(needed_bytes), " of free disk and has ",
                      FormatBytes(free_bytes), "; free some space");
}

DiskGuard::DiskGuard(rocksdb::Env& env, std::string data_dir)
    : env_(env), data_dir_(std::move(data_dir)), margin_(MarginFor(data_dir_)) {}

int64_t DiskGuard::FreeBytes() const {
  // A file system that cannot say is left to report its own errors.
  constexpr uint64_t kPlenty = std::numeric_limits<int64_t>::max() / 4;
  uint64_t free = 0;
  return static_cast<int64_t>(env_.GetFreeSpace(data_dir_, &free).ok() ? std::min(free, kPlenty)
                                                                       : kPlenty);
}

Headroom DiskGuard::Measure(int64_t unflushed_bytes) const {
  const int64_t free = FreeBytes();
  // Each byte is written twice, to the WAL and then to a table. The last request to be admitted
  // may reach into the margin, so that large and small ones are refused from the same point on.
  const int64_t spare = free - unflushed_bytes - margin_;
  return {.for_growth = spare > 0 ? spare / 2 + margin_ / 4 : 0,
          .for_removal = std::max<int64_t>(0, (free - kMinReserveBytes / 2) / 2),
          .free_disk_bytes = free};
}

void DiskGuard::ReleaseReserveIfShort() const {
  const std::string path = DataDir::ReservePath(data_dir_);
  uint64_t size = 0;
  if (env_.GetFileSize(path, &size).ok() && std::cmp_less(FreeBytes(), size)) {
    env_.DeleteFile(path).PermitUncheckedError();
  }
}

void DiskGuard::ResizeReserve(int64_t table_bytes) const {
  const std::string path = DataDir::ReservePath(data_dir_);
  // A power of two, so that it is seldom rewritten.
  const auto wanted =
      std::bit_floor<uint64_t>(std::clamp(table_bytes / 32, kMinReserveBytes, kMaxReserveBytes));
  uint64_t size = 0;
  env_.GetFileSize(path, &size).PermitUncheckedError();
  if (size != wanted && std::cmp_greater(FreeBytes() - margin_, wanted)) {
    rocksdb::WriteStringToFile(&env_, std::string(wanted, '\0'), path).PermitUncheckedError();
  }
}

}  // namespace ebbkv::storage
