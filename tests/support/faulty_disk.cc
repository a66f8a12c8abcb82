#include "support/faulty_disk.h"

#include <rocksdb/env.h>
#include <rocksdb/file_system.h>

#include <filesystem>
#include <map>
#include <utility>

#include "absl/synchronization/mutex.h"
#include "support/basics.h"

namespace ebbkv {
namespace {

namespace fs = std::filesystem;
using rocksdb::IODebugContext;
using rocksdb::IOOptions;
using rocksdb::IOStatus;
using rocksdb::Slice;

// Every change to the files happens under `mutex`, so that a crash sees one moment.
struct DiskState {
  absl::Mutex mutex;
  std::map<std::string, uint64_t> synced_sizes;
  std::map<std::string, std::string> synced_contents;  // Of files that are written in place.
  std::optional<uint64_t> free_bytes;
  bool fail_appends = false;
  bool wal_syncs_pass = true;
  bool sync_is_held = false;
  int64_t syncs = 0;
  bool hold_next_read = false;
  bool read_is_held = false;
};

class AppendedFile final : public rocksdb::FSWritableFileOwnerWrapper {
 public:
  AppendedFile(std::unique_ptr<FSWritableFile> file, std::string path, DiskState& disk)
      : FSWritableFileOwnerWrapper(std::move(file)), path_(std::move(path)), disk_(disk) {}

  IOStatus Append(const Slice& data, const IOOptions& options, IODebugContext* debug) override {
    const absl::MutexLock lock(disk_.mutex);
    if (disk_.fail_appends) return IOStatus::NoSpace("injected");
    size_ += data.size();
    return target()->Append(data, options, debug);
  }
  IOStatus Append(const Slice& data, const IOOptions& options, const rocksdb::DataVerificationInfo&,
                  IODebugContext* debug) override {
    return Append(data, options, debug);
  }

  IOStatus Sync(const IOOptions&, IODebugContext*) override {
    const absl::MutexLock lock(disk_.mutex);
    if (path_.ends_with(".log")) {
      ++disk_.syncs;
      disk_.sync_is_held = !disk_.wal_syncs_pass;
      disk_.mutex.Await(absl::Condition(&disk_.wal_syncs_pass));
      disk_.sync_is_held = false;
    }
    disk_.synced_sizes[path_] = size_;
    return IOStatus::OK();
  }
  IOStatus Fsync(const IOOptions& options, IODebugContext* debug) override {
    return Sync(options, debug);
  }

 private:
  std::string path_;
  DiskState& disk_;
  uint64_t size_ = 0;
};

class TableFile final : public rocksdb::FSRandomAccessFileOwnerWrapper {
 public:
  TableFile(std::unique_ptr<FSRandomAccessFile> file, DiskState& disk)
      : FSRandomAccessFileOwnerWrapper(std::move(file)), disk_(disk) {}

  IOStatus Read(uint64_t offset, size_t size, const IOOptions& options, Slice* result,
                char* scratch, IODebugContext* debug) const override {
    WaitIfHeld();
    return target()->Read(offset, size, options, result, scratch, debug);
  }
  IOStatus MultiRead(rocksdb::FSReadRequest* requests, size_t count, const IOOptions& options,
                     IODebugContext* debug) override {
    WaitIfHeld();
    return target()->MultiRead(requests, count, options, debug);
  }

 private:
  void WaitIfHeld() const {
    const absl::MutexLock lock(disk_.mutex);
    if (!std::exchange(disk_.hold_next_read, false)) return;
    disk_.read_is_held = true;
    const auto released = [this] { return !disk_.read_is_held; };
    disk_.mutex.Await(absl::Condition(&released));
  }

  DiskState& disk_;
};

class OverwrittenFile final : public rocksdb::FSRandomRWFileOwnerWrapper {
 public:
  OverwrittenFile(std::unique_ptr<FSRandomRWFile> file, std::string path, DiskState& disk)
      : FSRandomRWFileOwnerWrapper(std::move(file)), path_(std::move(path)), disk_(disk) {}

  IOStatus Sync(const IOOptions&, IODebugContext*) override {
    const absl::MutexLock lock(disk_.mutex);
    ++disk_.syncs;
    disk_.synced_contents[path_] = ReadFile(path_);
    return IOStatus::OK();
  }

 private:
  std::string path_;
  DiskState& disk_;
};

}  // namespace

class FaultyDisk::FileSystem final : public rocksdb::FileSystemWrapper {
 public:
  FileSystem() : FileSystemWrapper(Default()) {}
  const char* Name() const override { return "FaultyDisk"; }

  IOStatus NewWritableFile(const std::string& path, const rocksdb::FileOptions& options,
                           std::unique_ptr<rocksdb::FSWritableFile>* file,
                           IODebugContext* debug) override {
    const absl::MutexLock lock(disk.mutex);
    IOStatus status = target()->NewWritableFile(path, options, file, debug);
    if (status.ok()) *file = std::make_unique<AppendedFile>(std::move(*file), path, disk);
    disk.synced_sizes[path] = 0;
    return status;
  }

  IOStatus NewRandomAccessFile(const std::string& path, const rocksdb::FileOptions& options,
                               std::unique_ptr<rocksdb::FSRandomAccessFile>* file,
                               IODebugContext* debug) override {
    IOStatus status = target()->NewRandomAccessFile(path, options, file, debug);
    if (status.ok()) *file = std::make_unique<TableFile>(std::move(*file), disk);
    return status;
  }

  IOStatus NewRandomRWFile(const std::string& path, const rocksdb::FileOptions& options,
                           std::unique_ptr<rocksdb::FSRandomRWFile>* file,
                           IODebugContext* debug) override {
    IOStatus status = target()->NewRandomRWFile(path, options, file, debug);
    if (status.ok()) *file = std::make_unique<OverwrittenFile>(std::move(*file), path, disk);
    return status;
  }

  IOStatus RenameFile(const std::string& from, const std::string& to, const IOOptions& options,
                      IODebugContext* debug) override {
    const absl::MutexLock lock(disk.mutex);
    if (const auto moved = disk.synced_sizes.extract(from)) disk.synced_sizes[to] = moved.mapped();
    return target()->RenameFile(from, to, options, debug);
  }

  IOStatus DeleteFile(const std::string& path, const IOOptions& options,
                      IODebugContext* debug) override {
    const absl::MutexLock lock(disk.mutex);
    return target()->DeleteFile(path, options, debug);
  }

  IOStatus GetFreeSpace(const std::string&, const IOOptions&, uint64_t* free,
                        IODebugContext*) override {
    const absl::MutexLock lock(disk.mutex);
    *free = disk.free_bytes.value_or(uint64_t{1} << 40);
    return IOStatus::OK();
  }

  DiskState disk;
};

FaultyDisk::FaultyDisk()
    : files_(std::make_shared<FileSystem>()), env_(rocksdb::NewCompositeEnv(files_)) {}
FaultyDisk::~FaultyDisk() = default;

void FaultyDisk::CopyAfterCrash(Crash crash, const std::string& from, const std::string& to) {
  DiskState& disk = files_->disk;
  const absl::MutexLock lock(disk.mutex);
  fs::copy(from, to, fs::copy_options::recursive);
  if (crash == Crash::kKill) return;
  for (const auto& entry : fs::recursive_directory_iterator(from)) {
    const std::string path = entry.path();
    const std::string copy = to + path.substr(from.size());
    if (disk.synced_contents.contains(path)) {
      WriteFile(copy, disk.synced_contents[path]);
    } else if (disk.synced_sizes.contains(path)) {
      fs::resize_file(copy, disk.synced_sizes[path]);
    }
  }
}

void FaultyDisk::SetFreeBytes(std::optional<uint64_t> bytes) {
  const absl::MutexLock lock(files_->disk.mutex);
  files_->disk.free_bytes = bytes;
}

void FaultyDisk::FailAppends(bool fail) {
  const absl::MutexLock lock(files_->disk.mutex);
  files_->disk.fail_appends = fail;
}

void FaultyDisk::HoldWalSyncs(bool hold) {
  const absl::MutexLock lock(files_->disk.mutex);
  files_->disk.wal_syncs_pass = !hold;
}

void FaultyDisk::AwaitHeldSync() {
  const absl::MutexLock lock(files_->disk.mutex, absl::Condition(&files_->disk.sync_is_held));
}

int64_t FaultyDisk::syncs() const {
  const absl::MutexLock lock(files_->disk.mutex);
  return files_->disk.syncs;
}

void FaultyDisk::HoldNextRead() {
  const absl::MutexLock lock(files_->disk.mutex);
  files_->disk.hold_next_read = true;
}

void FaultyDisk::AwaitHeldRead() {
  const absl::MutexLock lock(files_->disk.mutex, absl::Condition(&files_->disk.read_is_held));
}

void FaultyDisk::ReleaseRead() {
  const absl::MutexLock lock(files_->disk.mutex);
  files_->disk.read_is_held = false;
}

}  // namespace ebbkv
