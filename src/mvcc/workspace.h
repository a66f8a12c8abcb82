#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "mvcc/evaluate.h"

namespace ebbkv::mvcc {

// One command's records, answer and effects. It does not read its own effects. Not thread-safe.
class Workspace {
 public:
  // Both must outlive it.
  Workspace(const Source& source, ReadGate& gate) : source_(source), gate_(gate) {}

  const Source& source() const { return source_; }
  ReadGate& gate() const { return gate_; }
  Answer& answer() { return result_.answer; }
  // Of all that it has loaded, and of its effects.
  int64_t bytes() const { return read_bytes_ + written_bytes_; }
  int64_t written_bytes() const { return written_bytes_; }

  absl::StatusOr<std::optional<Lock>> FindLock(std::string_view key, bool with_value = false);
  // For a key that has none, one that no snapshot sees.
  absl::StatusOr<Version> FindNewest(std::string_view key);
  absl::StatusOr<std::optional<Outcome>> FindOutcome(std::string_view key, Stamp start);
  // What `snapshot` sees of a key with this newest version. It may move from that.
  absl::StatusOr<Row> See(std::string_view key, Version& newest, Stamp snapshot);

  // OutOfRange if records that `stamp` needs may be gone. Call it after reading them.
  absl::Status CheckSafePoint(Stamp stamp) const;

  void PutLock(std::string_view key, const Lock& lock);
  void DeleteLock(std::string_view key);
  void PutOutcome(std::string_view key, Stamp start, Outcome outcome);
  // Makes the change that `lock` holds, and stores the outcome. It leaves the lock.
  void Publish(std::string_view key, Lock lock, Version newest, Stamp commit);
  void DropEffects();

  // A command with a fault has no effects, and no rows.
  absl::Status Fail(Fault fault);
  Evaluation Finish() &&;

 private:
  absl::StatusOr<std::optional<std::string>> Find(std::string_view stored_key);
  void Put(std::string stored_key, std::string value);

  const Source& source_;
  ReadGate& gate_;
  Evaluation result_;
  int64_t read_bytes_ = 0;
  int64_t written_bytes_ = 0;
};

// The commands, in reads.cc, prewrite.cc, locking.cc and outcomes.cc.
absl::Status Run(const Read& read, Workspace& work);
absl::Status Run(const Scan& scan, Workspace& work);
absl::Status Run(const ScanLocks& scan, Workspace& work);
absl::Status Run(const Prewrite& prewrite, Workspace& work);
absl::Status Run(const Acquire& acquire, Workspace& work);
absl::Status Run(const Release& release, Workspace& work);
absl::Status Run(const Heartbeat& heartbeat, Workspace& work);
absl::Status Run(const Commit& commit, Workspace& work);
absl::Status Run(const Rollback& rollback, Workspace& work);
absl::Status Run(const CheckPrimary& check, Workspace& work);
absl::Status Run(const CheckSecondaries& check, Workspace& work);

// A command that may stop early takes no further key past this many bytes.
inline constexpr int64_t kFullPartBytes = 4 * kMiB;

}  // namespace ebbkv::mvcc
