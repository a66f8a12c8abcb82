#include "bulk/file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <filesystem>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"

namespace ebbkv::bulk {
namespace {

absl::Status FileError(std::string_view verb, std::string_view name) {
  const int error = errno;
  std::string_view remedy = "check the path and its permissions";
  if (error == ENOSPC || error == EDQUOT || error == EFBIG) remedy = "make room, or choose another";
  if (error == EIO) remedy = "check the disk";
  const std::string message = absl::StrCat("cannot ", verb, " ", name, ": ",
                                           std::generic_category().message(error), "; ", remedy);
  if (error == EPIPE) return absl::CancelledError(message);
  return error == ENOENT ? absl::NotFoundError(message) : absl::FailedPreconditionError(message);
}

// `read` is given how much of `out` is filled.
absl::StatusOr<size_t> Fill(std::span<char> out, std::string_view name, const auto& read) {
  size_t filled = 0;
  while (filled < out.size()) {
    const ssize_t count = read(filled);
    if (count == 0) break;
    if (count < 0 && errno != EINTR) return FileError("read", name);
    filled += std::max<ssize_t>(count, 0);
  }
  return filled;
}

}  // namespace

absl::StatusOr<File> File::Open(const std::string& path, int flags) {
  const int descriptor = open(path.c_str(), flags | O_CLOEXEC, 0600);
  if (descriptor < 0) return FileError("open", path);
  return File(descriptor, path);
}

absl::StatusOr<File> File::Duplicate(int descriptor, std::string name) {
  const int copy = fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
  if (copy < 0) return FileError("open", name);
  return File(copy, std::move(name));
}

absl::StatusOr<File> File::Temporary(const std::string& directory) {
  std::string name = absl::StrCat("a temporary file in ", directory, " (--temp-dir)");
  std::string path = directory + "/ebbkv-sort-XXXXXX";
  const int descriptor = mkostemp(path.data(), O_CLOEXEC);
  if (descriptor < 0) return FileError("make", name);
  unlink(path.c_str());
  return File(descriptor, std::move(name));
}

absl::StatusOr<std::string> File::ReadAll(const std::string& path) {
  ABSL_ASSIGN_OR_RETURN(File file, Open(path, O_RDONLY));
  std::error_code error;
  const uintmax_t size = std::filesystem::file_size(path, error);
  errno = error.value();
  if (error) return FileError("read", path);
  std::string bytes(size, '\0');
  ABSL_ASSIGN_OR_RETURN(const size_t count, file.Read(bytes));
  bytes.resize(count);
  return bytes;
}

File::~File() {
  if (descriptor_ >= 0) close(descriptor_);
}

// NOLINTBEGIN(readability-make-member-function-const): they change the file.
absl::StatusOr<size_t> File::Read(std::span<char> out) {
  return Fill(out, name_, [&](size_t at) { return read(descriptor_, &out[at], out.size() - at); });
}

absl::StatusOr<size_t> File::ReadAt(int64_t offset, std::span<char> out) const {
  return Fill(out, name_, [&](size_t at) {
    return pread(descriptor_, &out[at], out.size() - at, offset + static_cast<int64_t>(at));
  });
}

absl::Status File::Write(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = write(descriptor_, bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) return FileError("write", name_);
    bytes.remove_prefix(std::max<ssize_t>(count, 0));
  }
  return absl::OkStatus();
}

absl::Status File::Sync() {
  return fsync(descriptor_) == 0 ? absl::OkStatus() : FileError("write", name_);
}

bool File::TryLock() { return flock(descriptor_, LOCK_EX | LOCK_NB) == 0; }
// NOLINTEND(readability-make-member-function-const)

absl::Status File::Publish(const std::string& path) {
  ABSL_RETURN_IF_ERROR(Sync());
  if (std::rename(name_.c_str(), path.c_str()) != 0) return FileError("make", path);
  name_ = path;
  const std::filesystem::path parent = std::filesystem::path(path).parent_path();
  ABSL_ASSIGN_OR_RETURN(File directory, Open(parent.empty() ? "." : parent.string(), O_RDONLY));
  return directory.Sync();
}

std::string FullPath(const std::string& path) {
  namespace fs = std::filesystem;
  std::error_code error;
  const fs::path full = fs::weakly_canonical(fs::absolute(path, error), error);
  return path == "-" || error ? path : full.string();
}

}  // namespace ebbkv::bulk
