#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace ebbkv::storage {

// A data directory of a known format, held by this process alone for as long as the object lives.
class DataDir {
 public:
  static constexpr int kFormatVersion = 1;
  // A directory takes this one as it becomes a member of a cluster.
  static constexpr int kMemberFormatVersion = 2;

  // What it is for, as its file FORMAT says, and the newest format of that.
  struct Kind {
    std::string_view name;
    int newest_format;
  };
  static constexpr Kind kOfStore = {"data", kMemberFormatVersion};

  // Creates the directory if it is missing or empty. FailedPrecondition, with nothing touched, if
  // it holds other files, has a newer format, or is in use.
  static absl::StatusOr<std::unique_ptr<DataDir>> Acquire(const std::string& path,
                                                          Kind kind = kOfStore);
  // For readers: OK if `path` is a data directory that this version understands.
  static absl::Status CheckFormat(const std::string& path, Kind kind = kOfStore);
  // Whether Acquire() would take what is at `path`, were it not in use. It changes nothing.
  static absl::Status CheckUsable(const std::string& path, Kind kind = kOfStore);
  static bool IsInUse(const std::string& path);
  // From a directory that is not in use to an empty one, which is refused until all has arrived.
  static absl::Status MoveContents(const std::string& from, const std::string& to);

  static std::string DbPath(const std::string& path) { return path + "/db"; }
  static std::string FloorPath(const std::string& path) { return path + "/FLOOR"; }
  static std::string SafePointPath(const std::string& path) { return path + "/SAFE_POINT"; }
  static std::string RaftPath(const std::string& path) { return path + "/raft"; }
  static std::string SnapshotsPath(const std::string& path) { return path + "/snapshots"; }
  static std::string StagingPath(const std::string& path) { return path + "/staging"; }
  static std::string ReservePath(const std::string& path) { return path + "/RESERVE"; }
  static std::string RemovedPath(const std::string& path) { return path + "/REMOVED"; }

  // What the files under `path` take on disk, as `du` counts.
  static int64_t AllocatedBytes(const std::string& path);

  DataDir(const DataDir&) = delete;
  DataDir& operator=(const DataDir&) = delete;
  ~DataDir();

  const std::string& path() const { return path_; }
  int format() const { return format_; }
  // Older versions refuse the directory from then on.
  absl::Status RaiseFormat(int format);
  // Each is whole and on disk once it returns.
  absl::Status WriteFile(const std::string& name, std::string_view bytes) const;
  absl::Status RemoveFile(const std::string& name) const;

 private:
  DataDir(std::string path, Kind kind, int lock_fd)
      : path_(std::move(path)), kind_(kind), lock_fd_(lock_fd) {}

  std::string path_;
  Kind kind_;
  int lock_fd_;
  int format_ = 0;
};

}  // namespace ebbkv::storage
