#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <system_error>

#include "absl/base/no_destructor.h"
#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "ebbkv/file_system.h"

namespace ebbkv {
namespace {

absl::Status Unreadable(const std::string& path, int error) {
  if (path.contains("://")) {
    return absl::InvalidArgumentError(
        absl::StrCat(path.substr(0, path.find("://")),
                     ":// is not read directly; mount the table, and give its path"));
  }
  return absl::Status(
      error == ENOENT || error == ENOTDIR ? absl::StatusCode::kNotFound
                                          : absl::StatusCode::kUnavailable,
      absl::StrCat("cannot read ", path, ": ", std::generic_category().message(error),
                   "; check the path and its permissions"));
}

class LocalFiles final : public FileSystem {
 public:
  absl::StatusOr<std::vector<Entry>> List(const std::string& directory) const override {
    std::vector<Entry> entries;
    std::error_code error;
    for (std::filesystem::directory_iterator it(directory, error), end; it != end;
         it.increment(error)) {
      struct stat file{};
      if (stat(it->path().c_str(), &file) != 0) {
        if (errno == ENOENT) continue;  // It has been deleted since it was listed.
        return Unreadable(it->path(), errno);
      }
      if (S_ISREG(file.st_mode)) entries.push_back({it->path().filename(), file.st_size});
    }
    if (error) return Unreadable(directory, error.value());
    return entries;
  }

  absl::StatusOr<std::string> Read(const std::string& path, int64_t offset,
                                   int64_t bytes) const override {
    const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) return Unreadable(path, errno);
    const absl::Cleanup closer = [descriptor] { close(descriptor); };
    struct stat file{};
    if (fstat(descriptor, &file) != 0) return Unreadable(path, errno);
    std::string out(std::max<int64_t>(std::min(bytes, file.st_size - offset), 0), '\0');
    for (int64_t done = 0; done < std::ssize(out);) {
      const ssize_t count = pread(descriptor, &out[done], out.size() - done, offset + done);
      if (count < 0 && errno != EINTR) return Unreadable(path, errno);
      if (count == 0) out.resize(done);
      done += std::max<ssize_t>(count, 0);
    }
    return out;
  }
};

}  // namespace

const FileSystem& FileSystem::Local() {
  static const absl::NoDestructor<LocalFiles> kFiles;
  return *kFiles;
}

}  // namespace ebbkv
