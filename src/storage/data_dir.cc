#include "storage/data_dir.h"

#include <fcntl.h>
#include <rocksdb/env.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <vector>

#include "absl/status/status_macros.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "storage/rocks_status.h"

namespace ebbkv::storage {
namespace {

namespace fs = std::filesystem;

std::string FormatPrefix(DataDir::Kind kind) {
  return absl::StrCat("ebbkv ", kind.name, " format ");
}
std::string FormatPath(const std::string& path) { return path + "/FORMAT"; }

absl::Status Unusable(const std::string& path, std::error_code error) {
  return absl::FailedPreconditionError(
      absl::StrCat("cannot use ", path, " as the data directory: ", error.message(),
                   "; choose a directory that this user can write to"));
}

// A fresh mount point, or what a start that was cut short left behind, counts as empty.
absl::Status CheckEmpty(const std::string& path) {
  std::error_code error;
  for (fs::directory_iterator it(path, error), end; it != end; it.increment(error)) {
    const std::string name = it->path().filename();
    if (name == "lost+found" || name == "LOCK" || name == "FORMAT.new" || name[0] == '.') continue;
    return absl::FailedPreconditionError(
        absl::StrCat(path, " holds other files, such as ", name,
                     ", and no EbbKV data; choose an empty directory"));
  }
  return error ? Unusable(path, error) : absl::OkStatus();
}

absl::StatusOr<int> ReadFormat(const std::string& path, DataDir::Kind kind) {
  std::string text;
  const auto read = rocksdb::ReadFileToString(rocksdb::Env::Default(), FormatPath(path), &text);
  if (!read.ok()) {
    return absl::FailedPreconditionError(absl::StrCat(
        path, " is not a readable EbbKV data directory (", read.ToString(), "); check the path"));
  }
  std::string_view number = text;
  int version = 0;
  if (text.starts_with("ebbkv ") && text.contains(" format ") &&
      !text.starts_with(FormatPrefix(kind))) {
    return absl::FailedPreconditionError(
        absl::StrCat(path, " is EbbKV's, but no ", kind.name, " directory; choose another"));
  }
  if (!absl::ConsumePrefix(&number, FormatPrefix(kind)) || !absl::SimpleAtoi(number, &version) ||
      version < 1) {
    return absl::DataLossError(absl::StrCat(
        FormatPath(path), " is damaged or not EbbKV's; restore it, or choose another directory"));
  }
  if (version > kind.newest_format) {
    return absl::FailedPreconditionError(
        absl::StrCat(path, " has data format ", version, ", newer than this version's format ",
                     kind.newest_format, "; upgrade EbbKV to open it"));
  }
  return version;
}

}  // namespace

absl::Status DataDir::CheckFormat(const std::string& path, Kind kind) {
  return ReadFormat(path, kind).status();
}

absl::Status DataDir::CheckUsable(const std::string& path, Kind kind) {
  std::error_code error;
  if (!fs::exists(path, error)) return error ? Unusable(path, error) : absl::OkStatus();
  if (access((path + "/LOCK").c_str(), W_OK) != 0 && errno == EACCES) {
    return absl::FailedPreconditionError(
        absl::StrCat(path,
                     " has files that this user cannot write; run as their owner, or `chown "
                     "-R` the directory"));
  }
  return fs::exists(FormatPath(path), error) ? CheckFormat(path, kind) : CheckEmpty(path);
}

bool DataDir::IsInUse(const std::string& path) {
  const int fd = open((path + "/LOCK").c_str(), O_RDONLY | O_CLOEXEC);
  if (fd < 0) return false;
  const bool locked = flock(fd, LOCK_SH | LOCK_NB) != 0;
  close(fd);
  return locked;
}

absl::Status DataDir::MoveContents(const std::string& from, const std::string& to) {
  rocksdb::Env& env = *rocksdb::Env::Default();
  const auto move = [&](const std::string& name) {
    return FromRocks(env.RenameFile(from + "/" + name, to + "/" + name));
  };
  std::vector<std::string> names;
  ABSL_RETURN_IF_ERROR(FromRocks(env.GetChildren(from, &names)));
  std::erase(names, "FORMAT");
  for (const std::string& name : names) ABSL_RETURN_IF_ERROR(move(name));
  ABSL_RETURN_IF_ERROR(SyncDirectory(env, to));
  ABSL_RETURN_IF_ERROR(move("FORMAT"));
  ABSL_RETURN_IF_ERROR(SyncDirectory(env, to));
  return SyncDirectory(env, to + "/..");
}

absl::StatusOr<std::unique_ptr<DataDir>> DataDir::Acquire(const std::string& path, Kind kind) {
  std::error_code error;
  fs::create_directories(path, error);
  if (error) return Unusable(path, error);
  const bool is_new = !fs::exists(FormatPath(path), error);
  ABSL_RETURN_IF_ERROR(CheckUsable(path, kind));

  const int fd = open((path + "/LOCK").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0644);
  if (fd < 0) return Unusable(path, {errno, std::generic_category()});
  std::unique_ptr<DataDir> dir(new DataDir(path, kind, fd));
  if (flock(fd, LOCK_EX | LOCK_NB) != 0) {
    if (errno != EWOULDBLOCK) return Unusable(path, {errno, std::generic_category()});
    return absl::FailedPreconditionError(absl::StrCat(
        path, " is in use by another EbbKV process; stop that one, or choose another directory"));
  }
  if (is_new) ABSL_RETURN_IF_ERROR(dir->RaiseFormat(kFormatVersion));
  ABSL_ASSIGN_OR_RETURN(dir->format_, ReadFormat(path, kind));
  return dir;
}

absl::Status DataDir::RaiseFormat(int format) {
  if (format <= format_) return absl::OkStatus();
  ABSL_RETURN_IF_ERROR(WriteFile("FORMAT", absl::StrCat(FormatPrefix(kind_), format, "\n")));
  ABSL_RETURN_IF_ERROR(SyncDirectory(*rocksdb::Env::Default(), path_ + "/.."));
  format_ = format;
  return absl::OkStatus();
}

absl::Status DataDir::WriteFile(const std::string& name, std::string_view bytes) const {
  rocksdb::Env* env = rocksdb::Env::Default();
  const std::string path = path_ + "/" + name;
  ABSL_RETURN_IF_ERROR(
      FromRocks(rocksdb::WriteStringToFile(env, bytes, path + ".new", /*should_sync=*/true)));
  ABSL_RETURN_IF_ERROR(FromRocks(env->RenameFile(path + ".new", path)));
  return SyncDirectory(*env, path_);
}

absl::Status DataDir::RemoveFile(const std::string& name) const {
  std::error_code error;
  fs::remove(path_ + "/" + name, error);
  return error ? Unusable(path_, error) : SyncDirectory(*rocksdb::Env::Default(), path_);
}

DataDir::~DataDir() { close(lock_fd_); }

int64_t DataDir::AllocatedBytes(const std::string& path) {
  constexpr int64_t kStatBlockBytes = 512;
  int64_t bytes = 0;
  std::error_code error;
  const auto options = fs::directory_options::skip_permission_denied;
  for (fs::recursive_directory_iterator it(path, options, error), end; it != end;
       it.increment(error)) {
    struct stat file{};
    // A file may have been compacted away since it was listed.
    if (lstat(it->path().c_str(), &file) == 0) bytes += file.st_blocks * kStatBlockBytes;
  }
  return bytes;
}

}  // namespace ebbkv::storage
