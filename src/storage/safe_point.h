#pragma once

#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "base/time.h"
#include "storage/floor_file.h"

namespace ebbkv::storage {

// How a store's safe point has risen. A version is dead from when the safe point passed it.
class Rises {
 public:
  struct Rise {
    Stamp to;
    Time at;
  };

  static Rises Decode(std::string_view bytes);
  std::string Encode() const;

  // It keeps a resolution of 1/32 of `span`, for at least twice that span.
  void Add(Rise rise, Millis span);

  Stamp safe_point() const { return rises_.empty() ? Stamp() : rises_.back().to; }
  // When the safe point reached `time`. Empty if it has yet to.
  Deadline Reached(Deadline time) const;
  const std::vector<Rise>& all() const { return rises_; }

 private:
  std::vector<Rise> rises_;  // Oldest first.
};

// The timestamp below which a store serves no snapshot. It has a file of its own, so that raising
// it waits for no other write. Thread-safe.
class SafePointFile {
 public:
  // Creates the file if it is missing.
  static absl::StatusOr<std::unique_ptr<SafePointFile>> Open(rocksdb::Env& env,
                                                             const std::string& path);
  static absl::StatusOr<Rises> Read(rocksdb::Env& env, const std::string& path);

  Rises rises() const;
  // OK means that this safe point, or a higher one, is synced. `span` is as for Rises::Add().
  absl::Status Raise(Rises::Rise rise, Millis span);

 private:
  explicit SafePointFile(std::unique_ptr<FloorFile> file)
      : file_(std::move(file)), rises_(Rises::Decode(file_->note())) {}

  mutable absl::Mutex mutex_;
  std::unique_ptr<FloorFile> file_ ABSL_GUARDED_BY(mutex_);
  Rises rises_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace ebbkv::storage
