#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "absl/functional/function_ref.h"
#include "base/key_range.h"
#include "mvcc/records.h"

// The steps of a transaction, each within one region. Any of them may be run twice, or late.
// A transaction is named by its start. docs/transactions.md explains the protocol.
namespace ebbkv::mvcc {

struct Snapshot {
  Stamp at;
  // The reader has found that these commit after `at` or never, and these by `at`.
  std::vector<Stamp> passed;
  std::vector<Stamp> committed;
};

// Gives a row for each key.
struct Read {
  Snapshot snapshot;
  std::vector<std::string> keys;
};

// Gives a row for each key that is found or locked. Fewer than `limit` means that there is no more.
struct Scan {
  Snapshot snapshot;
  KeyRange range;
  int64_t limit = 0;
  bool with_values = true;
  Direction direction = Direction::kForward;
};

// Gives a row for each lock that started by `at`. A lock that it misses commits after `at`.
struct ScanLocks {
  Stamp at;
  KeyRange range;
  int64_t limit = 0;
};

// What a client says of a key's existence.
enum class Belief : uint8_t { kNone, kExists, kAbsent };

struct Mutation {
  enum class Op : uint8_t {
    kPut,
    kDelete,
    kKeep,
    kInsert,       // A put of a key that must be absent.
    kCheckAbsent,  // Writes nothing.
  };

  std::string key;
  Op op = Op::kPut;
  std::string value;
  Belief belief = Belief::kNone;
  bool was_locked = false;  // It has to have a pessimistic lock.
  Stamp locked_for_update;  // If set, that lock has to have this.
};

// A timestamp that was taken after the gate with this id began.
struct Voucher {
  uint64_t gate = 0;
  Stamp stamp;
};

// Locks all the keys with their new values, or none.
struct Prewrite {
  Lock lock;  // What each lock has, but for `kind` and `value`.
  std::vector<Mutation> mutations;
  bool one_phase = false;  // These are all the transaction's keys, so commit them now.
  // Unless `one_phase` or `lock.async` can commit by this, it writes ordinary locks.
  Stamp max_commit = kEndOfTime;
  Voucher voucher;
};

// Takes pessimistic locks on all the keys, or none. Gives a row for each.
struct Acquire {
  struct Want {
    std::string key;
    bool absent = false;  // The key must be.
  };

  Lock lock;
  std::vector<Want> wants;
  bool with_values = false;
  bool only_existing = false;
  bool despite_conflict = false;  // The row's `commit` is then that of the conflict, or unset.
};

// The next three may stop early, at Answer::keys_done, so that no log entry grows too large.

// Drops the pessimistic locks that were taken by `for_update`.
struct Release {
  Stamp start;
  Stamp for_update;
  std::vector<std::string> keys;
};

struct Commit {
  Stamp start;
  Stamp commit;
  std::vector<std::string> keys;
  bool resolving = false;  // It passes over the keys that the transaction has not prewritten.
};

struct Rollback {
  Stamp start;
  std::vector<std::string> keys;
  bool resolving = false;  // It passes over the keys that the transaction has not locked.
};

// Lengthens the TTL of the primary's lock, which it gives as a row.
struct Heartbeat {
  Stamp start;
  std::string primary;
  Millis ttl{0};
};

// Gives the transaction's fate, and rolls it back if its lock has expired by `now` and is not
// async. While it lives, the lock is a row.
struct CheckPrimary {
  Stamp start;
  std::string primary;
  Stamp now;
  Stamp reader;  // If the owner allows it, the commit is pushed past this.
  bool roll_back_if_missing = false;
  bool ignore_async = false;
  // The caller has met a pessimistic lock, whose owner may go on with another primary. So no
  // rollback is stored for want of a lock, or of a live one.
  bool for_pessimistic = false;
};

// Gives the locks of an async transaction as rows, or else its fate. If a key has no lock, it sees
// to it that it never will.
struct CheckSecondaries {
  Stamp start;
  std::vector<std::string> keys;
};

// Nodes name a command to each other by its place here, so add only at the end.
using Command = std::variant<Read, Scan, ScanLocks, Prewrite, Acquire, Release, Commit, Rollback,
                             Heartbeat, CheckPrimary, CheckSecondaries>;

struct Row {
  std::string key;
  bool found = false;
  std::string value;
  Stamp commit;
  std::optional<Lock> lock;  // Without its value. It hides the rest.
  Deadline deadline;         // From a read.
};

// Why a command has changed nothing.
struct Fault {
  enum class Kind : uint8_t {
    kLocked,
    kConflict,  // With a commit that the transaction has not seen.
    kExists,
    kBelievedAbsent,
    kBelievedToExist,
    kLockMissing,
    kRolledBack,
    kCommitted,
    kCommitTooEarly,  // `commit` is the least that will do.
    kNoTransaction,
    kNotPrimary,
    kDeadlock,
  };

  Kind kind;
  std::string key;
  Lock lock;  // The one that it has met, without its value.
  Stamp start;
  Stamp commit;
};

enum class Fate : uint8_t {
  kOpen,
  kPushed,  // It is open, and will not commit by the reader's snapshot.
  kCommitted,
  kRolledBack,
  // These two are rollbacks that the command has made.
  kExpired,
  kNeverLocked,
  // These two are for a caller that has met a pessimistic lock, which it may drop.
  kPessimisticExpired,
  kPessimisticMissing,
};

struct Answer {
  std::vector<Fault> faults;
  std::vector<Row> rows;
  Fate fate = Fate::kOpen;
  Stamp commit;      // With Fate::kCommitted.
  Stamp min_commit;  // From an async Prewrite, unless that has written ordinary locks.
  uint64_t keys_done = 0;
  // Nothing was done. The Prewrite needs a voucher for this gate.
  uint64_t unvouched_gate = 0;
};

// Null unless it works on a range.
const KeyRange* RangeOf(const Command& command);
// Whether `holds` is true for each key that it names. A command has a range, or at least one key.
bool AllKeys(const Command& command, absl::FunctionRef<bool(std::string_view)> holds);
std::string_view FirstKey(const Command& command);

// Its transaction's start, or its snapshot.
Stamp StartOf(const Command& command);
bool IsReadOnly(const Command& command);
// Whether its client takes the answer for the transaction's outcome.
bool Decides(const Command& command);
// False if a full disk has to take it, since it ends a transaction or only deletes.
bool MayGrow(const Command& command);

}  // namespace ebbkv::mvcc
