#include "storage/data_dir.h"

#include <fcntl.h>
#include <rocksdb/env.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

#include "absl/status/status_macros.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "storage/rocks_status.h"

namespace ebbkv::storage {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kFormatPrefix = "ebbkv data format ";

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

absl::Status WriteFormat(const std::string& path, int format) {
  rocksdb::Env* env = rocksdb::Env::Default();
  const std::string draft = FormatPath(path) + ".new";
  const std::string text = absl::StrCat(kFormatPrefix, format, "\n");
  ABSL_RETURN_IF_ERROR(
      FromRocks(rocksdb::WriteStringToFile(env, text, draft, /*should_sync=*/true)));
  ABSL_RETURN_IF_ERROR(FromRocks(env->RenameFile(draft, FormatPath(path))));
  ABSL_RETURN_IF_ERROR(SyncDirectory(*env, path));
  return SyncDirectory(*env, path + "/..");
}

absl::StatusOr<int> ReadFormat(const std::string& path) {
  std::string text;
  const auto read = rocksdb::ReadFileToString(rocksdb::Env::Default(), FormatPath(path), &text);
  if (!read.ok()) {
    return absl::FailedPreconditionError(absl::StrCat(
        path, " is not a readable EbbKV data directory (", read.ToString(), "); check the path"));
  }
  std::string_view number = text;
  int version = 0;
  if (!absl::ConsumePrefix(&number, kFormatPrefix) || !absl::SimpleAtoi(number, &version) ||
      version < 1) {
    return absl::DataLossError(absl::StrCat(
        FormatPath(path), " is damaged or not EbbKV's; restore it, or choose another directory"));
  }
  if (version > DataDir::kMemberFormatVersion) {
    return absl::FailedPreconditionError(
        absl::StrCat(path, " has data format ", version, ", newer than this version's format ",
                     DataDir::kMemberFormatVersion, "; upgrade EbbKV to open it"));
  }
  return version;
}

}  // namespace

absl::Status DataDir::CheckFormat(const std::string& path) { return ReadFormat(path).status(); }

absl::StatusOr<std::unique_ptr<DataDir>> DataDir::Acquire(const std::string& path) {
  std::error_code error;
  fs::create_directories(path, error);
  if (error) return Unusable(path, error);
  const bool is_new = !fs::exists(FormatPath(path), error);
  ABSL_RETURN_IF_ERROR(is_new ? CheckEmpty(path) : CheckFormat(path));

  const int fd = open((path + "/LOCK").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0644);
  if (fd < 0) return Unusable(path, {errno, std::generic_category()});
  std::unique_ptr<DataDir> dir(new DataDir(path, fd));
  if (flock(fd, LOCK_EX | LOCK_NB) != 0) {
    if (errno != EWOULDBLOCK) return Unusable(path, {errno, std::generic_category()});
    return absl::FailedPreconditionError(absl::StrCat(
        path, " is in use by another EbbKV process; stop that one, or choose another directory"));
  }
  if (is_new) ABSL_RETURN_IF_ERROR(WriteFormat(path, kFormatVersion));
  ABSL_ASSIGN_OR_RETURN(dir->format_, ReadFormat(path));
  return dir;
}

absl::Status DataDir::RaiseFormat(int format) {
  if (format <= format_) return absl::OkStatus();
  ABSL_RETURN_IF_ERROR(WriteFormat(path_, format));
  format_ = format;
  return absl::OkStatus();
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
