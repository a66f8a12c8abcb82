#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "absl/container/btree_map.h"
#include "absl/synchronization/mutex.h"
#include "mvcc/command.h"

namespace ebbkv::mvcc {

// Lets a region choose a commit's timestamp itself, for one-phase and async commit, without
// changing a snapshot that it has served. Thread-safe.
//
// A gate lives as long as one leader serves the same keys. It knows nothing of earlier reads until
// it is given a timestamp that was taken after it began.
class ReadGate {
 public:
  ReadGate();

  // No other gate has it, and it is not 0.
  uint64_t id() const { return id_; }
  // False until it has had a voucher of its own.
  bool Vouch(const Voucher& voucher);

  // Keeps later commits above the command's snapshot. False if the store may still lack a write
  // that the snapshot has to see. Call it before reading.
  bool Admit(const Command& read);
  void NoteRead(Stamp snapshot);

  // The first timestamp within the bounds that is above all reads, if there is one. Reads from it
  // on are not admitted to these keys until Settle().
  std::optional<Stamp> Reserve(std::span<const std::string_view> keys, Stamp least, Stamp most);
  // Ends a turn of the log. Unless it is `certain`, what was reserved may yet come to be stored.
  void Settle(bool certain);
  // Waiting for the log will not admit a read.
  bool in_doubt() const;

 private:
  const uint64_t id_;
  mutable absl::Mutex mutex_;
  bool vouched_ ABSL_GUARDED_BY(mutex_) = false;
  bool in_doubt_ ABSL_GUARDED_BY(mutex_) = false;
  Stamp last_read_ ABSL_GUARDED_BY(mutex_);
  absl::btree_map<std::string, Stamp> reserved_ ABSL_GUARDED_BY(mutex_);
};

// Unavailable, for a read that a gate in doubt has not admitted.
absl::Status InDoubt();

}  // namespace ebbkv::mvcc
