#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "base/time.h"
#include "storage/collectable.h"

// What is stored for a transactional key. docs/format.md has the bytes.
namespace ebbkv::mvcc {

using storage::kEndOfTime;

inline Stamp After(Stamp stamp) { return Stamp(stamp.bits() + 1); }

// The snapshots from `commit` up to, but not including, `end` see its value. A delete ends at once.
struct Version {
  // The only version of a key that is copied in at `arrival`, by no transaction.
  static Version Copied(std::string value, Deadline deadline, Time arrival);
  static absl::StatusOr<Version> Decode(std::string_view bytes);
  std::string Encode() const;

  // Of the value, whether or not a later commit has replaced it.
  Deadline ValueDeadline() const;
  bool IsSeenBy(Stamp snapshot) const { return commit <= snapshot && snapshot < end; }

  Stamp commit;
  Stamp end;  // Its deadline, or the commit of the next version if that came first.
  // Only the newest version has these: the last commit on the key, and the start of its
  // transaction. That may only have locked the key, which conflicts with others all the same.
  Stamp touched;
  Stamp touched_by;
  std::string value;
  Stamp deadline;  // Only an old version has it: where it would have ended by itself.
};

struct Lock {
  // These are stored.
  enum class Kind : uint8_t { kPut, kDelete, kKeep, kPessimistic };

  // Leaves `value` empty unless asked for it.
  static absl::StatusOr<Lock> Decode(std::string_view bytes, bool with_value);
  std::string Encode() const;

  bool HasExpiredBy(Stamp now) const { return now.time() - start.time() > ttl; }

  Kind kind = Kind::kKeep;
  Stamp start;
  std::string primary;  // The key whose outcome is the transaction's.
  Millis ttl{0};        // Counts from `start`.
  Stamp for_update;
  Stamp min_commit;  // If it is set, the owner lets readers raise it.
  uint64_t txn_size = 0;
  // The transaction has committed once all its keys have such a lock, at their highest
  // `min_commit`. The primary's lock lists the others.
  bool async = false;
  std::vector<std::string> secondaries;
  Millis value_ttl{0};  // Counts from the commit. 0 is none.
  std::string value;
};

// It outlasts the lock, so that a request which comes twice or late is answered the same.
struct Outcome {
  enum class Kind : uint8_t {
    kCommitted,
    kRolledBack,
    kChecked,  // The key was found absent, as was asked. That needs no lock.
  };

  static absl::StatusOr<Outcome> Decode(std::string_view bytes);
  std::string Encode() const;

  Kind kind;
  Stamp stamp;  // The commit; else the start or, if the check was async, its least commit.
};

}  // namespace ebbkv::mvcc
