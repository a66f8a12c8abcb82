#pragma once

#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/status/status.h"
#include "base/key_range.h"
#include "base/time.h"
#include "ebbkv/options.h"
#include "kv/claim.h"
#include "kv/key.h"
#include "mvcc/command.h"
#include "storage/entry.h"

// What protocols ask of a region, and what they get back. To every command, an expired key is one
// that was never written.
namespace ebbkv::kv {

// The deadline that a write gives its key. One that has passed deletes the key.
struct Expiry {
  enum class Kind : uint8_t { kNever, kKeep, kAfter, kAt };

  static Expiry Keep() { return {Kind::kKeep}; }
  static Expiry After(Millis ttl) { return {Kind::kAfter, ttl.count()}; }
  static Expiry At(Time deadline) { return {Kind::kAt, ToUnixMillis(deadline)}; }

  Kind kind = Kind::kNever;
  int64_t millis = 0;
};

enum class When : uint8_t { kAlways, kAbsent, kPresent, kEqual };

struct Get {
  Key key;
  bool with_value = true;
};

struct Put {
  Key key;
  std::string value;
  Expiry expiry;
  When when = When::kAlways;
  bool with_old_value = false;
  std::string expected;  // For When::kEqual.
};

// Writes all of the keys, or none unless `when` holds for each.
struct PutAll {
  std::vector<std::pair<Key, std::string>> pairs;
  Expiry expiry;
  When when = When::kAlways;
};

struct Delete {
  Key key;
  bool with_old_value = false;
  std::optional<std::string> expected;
};

// A Delete that spares the read, and so tells nothing about the key.
struct Erase {
  Key key;
};

// Changes the deadline of a key that exists. Having none counts as the latest deadline.
struct Expire {
  Key key;
  Expiry expiry;
  bool if_permanent = false;
  bool if_expiring = false;
  bool if_later = false;
  bool if_sooner = false;
  bool with_old_value = false;
};

// The next three keep the deadline, and treat a missing key as zero or empty.
struct Increment {
  Key key;
  int64_t by;
};

struct IncrementFloat {
  Key key;
  long double by;
};

// Writes `bytes` into the value, padding it with zeros if it is too short.
struct Splice {
  Key key;
  std::string bytes;
  std::optional<int64_t> offset;  // At the end if not given.
};

// Carries the deadline along.
struct Copy {
  Key from;
  Key to;
  bool replace = false;
  bool delete_source = false;
};

// On the keys of transactions it deletes all versions and locks, whoever may be reading.
struct DeleteRange {
  KeyRange range;
};

// Lists keys in order, until it has passed `limit` of them, matching or not, or has `max_bytes`.
struct Scan {
  KeyRange range;
  std::optional<std::string> pattern;
  int64_t limit = std::numeric_limits<int64_t>::max();
  int64_t max_bytes = kMaxTransferBytes;
  bool with_values = false;
  bool brief = false;  // Also stop after a few milliseconds' work, even with nothing found.
  Direction direction = Direction::kForward;  // Reverse only in a request with nothing else.
};

// Exact. It takes no snapshot, so a key added or removed meanwhile may or may not be counted.
struct Count {
  KeyRange range;
};

// Any key can be chosen, though not all are equally likely.
struct RandomKey {
  KeyRange range;
};

// Gives a Guard for a later request.
struct Watch {
  Key key;
};

// Brings the floor up to the present.
struct RaiseFloor {
  Key key;  // Any of the region that is meant. Without one, whichever region is given the request.
};

// Takes `count` stamps in a row, from one millisecond. They are above all that `key` has given, and
// all that the floor had passed before it gave any.
struct TakeStamps {
  Key key;
  int64_t count;
};

// A Watch that reads nothing, so its Guard does not notice expiry.
struct Mark {
  Key key;
};

// The next three carry out a request across regions. Each runs at `not_before` or later, and a
// request that has one has no other kind of them.

// A Get that also makes all other requests for the key wait, until an Unlock.
struct Lock {
  Key key;
  Claim claim;
  Time not_before;
  bool with_value = true;
  bool waits = true;      // Otherwise its request fails at once with Locked(), if it meets a lock.
  bool may_grow = false;  // The Unlock cannot be refused, so a full disk refuses this.
};

// Comes first in a request, whose other commands then find the keys of `loans` here and change them
// here. What became of those is stored under `key`, and is the value of the result, as a Decision.
struct Decide {
  Key key;  // With `expires`, the claim.
  Time expires;
  Time not_before;
  std::vector<Loan> loans;  // In order of their keys.
};

// If the key is still locked for `decision`: lets it go, and makes the change if there is one.
struct Unlock {
  Key key;
  Key decision;
  Time not_before;
  bool changed = false;
  bool exists = false;
  std::string value;
  Deadline deadline;
};

// A step of one of TiKV's transactions. It is alone in its request, and is never moved from.
struct Versioned {
  std::shared_ptr<const mvcc::Command> step;
};

// Puts all the records of a table, whose keys are in one keyspace, and leaves a Receipt. If `run`
// has left one for the same first key, it does nothing. It is alone in its request, and fails with
// Locked() rather than wait. The value of the result is where the receipt's range ends.
struct Ingest : storage::LoadedTable {
  uint64_t run = 0;
};

// Counts the records that are to outlast `at`, and adds up their storage::HashOf(), which is the
// value of the result. It stops once it has passed `limit` keys, and then sets `resume`.
struct Digest {
  KeyRange range;
  Time at;
  int64_t limit = 0;
};

// The next five serve change feeds, and each is alone in its request. Except in a Reap, the range
// is one of heads, as in kv/lanes.h, and names one region.

// The region takes what is newer in these storage::FeedTerms, and deletes its history up to a
// stamp.
struct SetTerms {
  KeyRange range;
  std::string terms;
  Stamp trim_through;
};

// The request's `after` has to be `at`, which is a timestamp. The region then records nothing more
// up to there, except for its locks of transactions, and for alarms. The result is `found` if it
// may have such a lock, and no alarm is before its `deadline`.
struct Seal {
  KeyRange range;
  Stamp at;
};

// Deletes some alarms, and gives as rows some of those that are due by `through`.
struct Ring {
  KeyRange range;
  Time through;
  std::vector<std::string> dismissed;
};

// Ends the watched keys that have expired, and sets an alarm for the others that will. `at` is as
// in a Seal, or unset to leave the keys of transactions to their alarms. It may stop at `resume`, a
// stored key, and is not `applied` if that one's fate is still open.
struct Reap {
  KeyRange range;
  Stamp at;
};

// Gives a Harvest of the records in some lanes, as rows, and where that ends as `resume`.
struct ReadChanges {
  KeyRange range;
  KeyRange positions;
  int64_t max_bytes = 0;
};

// Nodes name a command to each other by its place here, so add only at the end.
using Command = std::variant<Get, Put, PutAll, Delete, Erase, Expire, Increment, IncrementFloat,
                             Splice, Copy, DeleteRange, Scan, Count, RandomKey, Watch, RaiseFloor,
                             TakeStamps, Mark, Lock, Decide, Unlock, Versioned, Ingest, Digest,
                             SetTerms, Seal, Ring, Reap, ReadChanges>;

// InvalidArgument if a key or value is over its limit.
absl::Status CheckLimits(const Command& command);

// Holds while a key is neither written nor expires.
struct Guard {
  // Holds while `key` exists, whatever is written to it.
  static Guard Exists(Key key) { return {std::move(key), true}; }

  Key key;
  bool existed;
  uint64_t writes_seen = 0;
  // Only the WatchList with this id can tell what `writes` says. To any other, the guard is broken.
  std::shared_ptr<const uint64_t> writes;
  uint64_t list = 0;
  bool blind = false;  // From Mark, so `existed` says nothing.
};

// Why a command changed nothing, in a request that otherwise went ahead.
enum class Refusal : uint8_t {
  kNone,
  kDeadlineOverflow,
  kNotAnInteger,
  kIntegerOverflow,
  kNotAFloat,
  kFloatOverflow,
  kValueTooLarge,
};

struct Row {
  std::string key;  // As its client knows it.
  std::string value;
  Deadline deadline;
};

struct Result {
  Refusal refusal = Refusal::kNone;
  bool found = false;    // The key, or the source of a copy, existed. Not set by a plain Put.
  bool applied = false;  // The conditions of a write held.
  Deadline deadline;     // From Get.
  // The length from Get and Splice, the sum from Increment, the keys that Count or Scan passed or
  // Digest counted, the last stamp from TakeStamps.
  int64_t number = 0;
  // The value or old value if asked for, the sum from IncrementFloat, the key from RandomKey.
  std::string value;
  std::vector<Row> rows;  // From Scan.
  // The client key at which an unfinished Scan goes on, or before which a reverse one does.
  std::optional<std::string> resume;
  std::unique_ptr<Guard> guard;          // From Watch and Mark.
  std::unique_ptr<mvcc::Answer> answer;  // From Versioned.
};

// Commands that run in order, atomically, at one time.
struct Request {
  absl::InlinedVector<Command, 1> commands;  // Answering may move from them.
  std::vector<Guard> guards;
  // If its keys are in several regions, each may run its own part, at a time of its own.
  bool divisible = false;
  // A gateway has answered it ahead of its turn, and has yet to say so.
  bool answered_early = false;
  Stamp after;       // If it goes through the log, its stamp is above this.
  Deadline expires;  // From then on, a write fails with Locked().

  // Aborted: a guard did not hold. InvalidArgument: over a limit. ResourceExhausted: the disk is
  // full. After an error nothing has changed, unless the message says that it may have.
  absl::Status status;
  absl::InlinedVector<Result, 1> results;  // One for each command, if `status` is OK.
  Time now;                                // When they ran.
  Stamp stamp;                             // If they went through the log.
};

// Null unless the command works on a range.
KeyRange* RangeOf(Command& command);
// Null unless the request begins with that kind of command.
template <typename Kind>
const Kind* Opening(const Request& request) {
  return request.commands.empty() ? nullptr : std::get_if<Kind>(&request.commands.front());
}
// Null unless the request is a Versioned.
inline const mvcc::Command* StepOf(const Request& request) {
  const auto* versioned = Opening<Versioned>(request);
  return versioned != nullptr ? versioned->step.get() : nullptr;
}

// A stored key that it touches, or where its range begins. A metadata key if it has none.
std::string_view FirstKey(const Command& command);
std::string_view FirstKey(const Request& request);
// Such a request can be run again, whatever became of it.
bool IsReadOnly(const Request& request);

// The log that got the request does not serve its keys, or no longer. Nothing has changed.
inline bool IsMisrouted(const absl::Status& status) { return absl::IsFailedPrecondition(status); }
// Unavailable: no one could be found to serve the request. Nothing has changed.
absl::Status Leaderless(std::string_view message);
bool IsLeaderless(const absl::Status& status);
// It could wait no longer for a lock, or its own claim has expired. Nothing has changed.
absl::Status Locked();
inline bool IsLocked(const absl::Status& status) { return absl::IsDeadlineExceeded(status); }

// Whether each key and range that the request touches lies in one of `ranges`.
bool IsWithin(const Request& request, std::span<const KeyRange> ranges);
bool IsWithin(const KeyRange& range, std::span<const KeyRange> ranges);

}  // namespace ebbkv::kv
