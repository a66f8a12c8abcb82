#pragma once

#include <rocksdb/env.h>
#include <rocksdb/status.h>

#include <memory>
#include <string>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"

namespace ebbkv::storage {

// ResourceExhausted for a full disk, DataLoss for damage, and Unavailable for the rest.
inline absl::Status FromRocks(const rocksdb::Status& status) {
  if (status.ok()) return absl::OkStatus();
  const std::string cause = status.ToString();
  if (status.IsNoSpace()) {
    return absl::ResourceExhaustedError(
        absl::StrCat("the disk is full (", cause, "); free some space"));
  }
  if (status.IsCorruption()) {
    return absl::DataLossError(absl::StrCat("stored data is damaged (", cause,
                                            "); check the disk and restore from a copy"));
  }
  return absl::UnavailableError(
      absl::StrCat("storage failed (", cause, "); check the disk, then restart"));
}

inline absl::Status BadRecord() {
  return FromRocks(rocksdb::Status::Corruption("a record has an unknown format"));
}

// Makes the names of the directory's files survive a power loss.
inline absl::Status SyncDirectory(rocksdb::Env& env, const std::string& path) {
  std::unique_ptr<rocksdb::Directory> directory;
  const rocksdb::Status opened = env.NewDirectory(path, &directory);
  return FromRocks(opened.ok() ? directory->Fsync() : opened);
}

}  // namespace ebbkv::storage
