#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

namespace rocksdb {
class Env;
}

namespace ebbkv {

// The real file system, with faults. It never really syncs, but remembers what would have been.
class FaultyDisk {
 public:
  enum class Crash : uint8_t {
    kKill,       // Keeps all that reached the operating system.
    kPowerLoss,  // Keeps only what was synced.
  };

  FaultyDisk();
  ~FaultyDisk();

  rocksdb::Env* env() const { return env_.get(); }

  // Copies a directory as it would be found after a crash at this moment.
  void CopyAfterCrash(Crash crash, const std::string& from, const std::string& to);

  // What the disk claims to have free. It does not change with writes.
  void SetFreeBytes(std::optional<uint64_t> bytes);
  // Makes every append fail for lack of space, whatever the disk claims.
  void FailAppends(bool fail);

  // While syncs of the WAL are held, those who ask for one wait.
  void HoldWalSyncs(bool hold);
  void AwaitHeldSync();
  // Of the WAL and the floor file.
  int64_t syncs() const;

  // The next read of a table, on whichever thread, waits until it is released.
  void HoldNextRead();
  void AwaitHeldRead();
  void ReleaseRead();

 private:
  class FileSystem;

  std::shared_ptr<FileSystem> files_;
  std::unique_ptr<rocksdb::Env> env_;
};

}  // namespace ebbkv
