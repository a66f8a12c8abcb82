#include "doctor/survey.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/resource.h>
#include <sys/timex.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "absl/strings/str_cat.h"
#include "ebbkv/options.h"
#include "storage/data_dir.h"

namespace ebbkv::doctor {
namespace {

namespace fs = std::filesystem;
using std::chrono::steady_clock;

constexpr size_t kSyncs = 200;
constexpr std::chrono::seconds kMaxSyncingTime{2};

// The data directory is not made just to be looked at.
fs::path NearestExisting(const std::string& data) {
  std::error_code ignored;
  fs::path path = fs::absolute(data, ignored);
  while (!fs::exists(path, ignored) && path.has_relative_path()) path = path.parent_path();
  return path;
}

// Appends and syncs, as a log does.
absl::StatusOr<SyncTimes> TimeSyncs(const fs::path& folder) {
  std::string name = folder / ".ebbkv-doctor-XXXXXX";
  const int file = mkostemp(name.data(), O_CLOEXEC);
  const std::string block(4 * kKiB, 'x');
  std::vector<std::chrono::microseconds> times;
  bool works = file >= 0 && unlink(name.c_str()) == 0;
  for (const auto end = steady_clock::now() + kMaxSyncingTime;
       works && times.size() < kSyncs && (times.empty() || steady_clock::now() < end);) {
    const auto began = steady_clock::now();
    works = write(file, block.data(), block.size()) > 0 && fdatasync(file) == 0;
    times.push_back(std::chrono::ceil<std::chrono::microseconds>(steady_clock::now() - began));
  }
  const std::error_code error(errno, std::generic_category());
  if (file >= 0) close(file);
  if (!works) {
    return absl::FailedPreconditionError(
        absl::StrCat("cannot write in ", folder.string(), ": ", error.message()));
  }
  std::ranges::sort(times);
  return SyncTimes{times[times.size() / 2], times.back()};
}

Medium MediumOf(const fs::path& folder) {
  struct statfs system{};
  statfs(folder.c_str(), &system);
  switch (system.f_type) {
    case TMPFS_MAGIC:
    case RAMFS_MAGIC:
      return Medium::kMemory;
    case NFS_SUPER_MAGIC:
    case SMB_SUPER_MAGIC:
    case 0xff534d42:  // CIFS and SMB2, which older headers do not name.
    case 0xfe534d42:
      return Medium::kNetwork;
    default:
      return Medium::kDisk;
  }
}

int64_t MemoryBytes() {
  int64_t bytes = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  for (const char* path :
       {"/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"}) {
    if (int64_t limit = 0; std::ifstream(path) >> limit) bytes = std::min(bytes, limit);
  }
  return bytes;
}

std::optional<Time> LastWritten(const std::string& data) {
  std::error_code error;
  const auto written = fs::last_write_time(storage::DataDir::DbPath(data), error);
  if (error) return std::nullopt;
  return Time(std::chrono::floor<Millis>(fs::file_time_type::clock::to_sys(written)));
}

}  // namespace

Survey TakeSurvey(const Needs& needs) {
  const fs::path folder = NearestExisting(needs.data);
  std::error_code ignored;
  const fs::space_info space = fs::space(folder, ignored);
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  ntptimeval kernel_time{};
  Survey survey{
      .directory = storage::DataDir::CheckUsable(needs.data),
      .node_runs = storage::DataDir::IsInUse(needs.data),
      .medium = MediumOf(folder),
      .syncs = TimeSyncs(folder),
      .free_bytes = static_cast<int64_t>(space.available),
      .capacity_bytes = static_cast<int64_t>(space.capacity),
      .open_files = static_cast<int64_t>(std::min<rlim_t>(files.rlim_max, INT64_MAX)),
      .memory_bytes = MemoryBytes(),
      .wall = Time(std::chrono::floor<Millis>(Clock::System().Wall())),
      .last_written = LastWritten(needs.data),
      .clock_is_synchronised = ntp_gettime(&kernel_time) != TIME_ERROR,
  };
  for (const Port& port : needs.ports) survey.ports.push_back(CheckListenable(port.address));
  return survey;
}

}  // namespace ebbkv::doctor
