#include "mvcc/records.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "base/coding.h"
#include "mvcc/outcome_end.h"

namespace ebbkv::mvcc {
namespace {

absl::Status Damaged() {
  return absl::DataLossError("a record of a transaction is damaged; restore the data directory");
}

Stamp ReadStamp(ByteReader& reader) { return Stamp(reader.Read<uint64_t>()); }

}  // namespace

Version Version::Copied(std::string value, Deadline deadline, Time arrival) {
  // It is this much older than its arrival, so that every snapshot in use sees it.
  constexpr Millis kCommitMargin = std::chrono::minutes(1);
  const Stamp commit = Stamp().Next(arrival - kCommitMargin);
  const Stamp end = deadline ? Stamp().Next(*deadline) : kEndOfTime;
  return {commit, end, commit, commit, std::move(value)};
}

absl::StatusOr<Version> Version::Decode(std::string_view bytes) {
  ByteReader reader(bytes);
  ReadStamp(reader);
  Version version{ReadStamp(reader), ReadStamp(reader), ReadStamp(reader), ReadStamp(reader)};
  if (!reader.ok()) return Damaged();
  if (version.touched == Stamp()) version.deadline = std::exchange(version.touched_by, Stamp());
  version.value = reader.rest();
  return version;
}

std::string Version::Encode() const {
  std::string bytes;
  bytes.reserve(5 * sizeof(Stamp) + value.size());
  const Stamp last = touched == Stamp() ? deadline : touched_by;
  // The first is for storage::CollectableFrom().
  for (const Stamp stamp : {std::max(end, touched), commit, end, touched, last}) {
    AppendBigEndian(bytes, stamp.bits());
  }
  bytes += value;
  return bytes;
}

Deadline Version::ValueDeadline() const {
  const Stamp own_end = touched == Stamp() ? deadline : end;
  return own_end == kEndOfTime ? Deadline() : own_end.time();
}

absl::StatusOr<Lock> Lock::Decode(std::string_view bytes, bool with_value) {
  ByteReader reader(bytes);
  Lock lock{.kind = Kind{reader.Read<uint8_t>()},
            .start = ReadStamp(reader),
            .primary = std::string(reader.ReadSized()),
            .ttl = Millis(reader.Read<int64_t>()),
            .for_update = ReadStamp(reader),
            .min_commit = ReadStamp(reader),
            .txn_size = reader.Read<uint64_t>(),
            .async = reader.Read<uint8_t>() != 0};
  for (auto count = reader.Read<uint32_t>(); count > 0 && reader.ok(); --count) {
    lock.secondaries.emplace_back(reader.ReadSized());
  }
  lock.value_ttl = Millis(reader.Read<int64_t>());
  if (!reader.ok() || lock.kind > Kind::kPessimistic) return Damaged();
  if (with_value) lock.value = reader.rest();
  return lock;
}

std::string Lock::Encode() const {
  std::string bytes(1, static_cast<char>(kind));
  AppendBigEndian(bytes, start.bits());
  AppendSized(bytes, primary);
  AppendBigEndian(bytes, ttl.count());
  AppendBigEndian(bytes, for_update.bits());
  AppendBigEndian(bytes, min_commit.bits());
  AppendBigEndian(bytes, txn_size);
  bytes += static_cast<char>(async);
  AppendBigEndian(bytes, static_cast<uint32_t>(secondaries.size()));
  for (const std::string& key : secondaries) AppendSized(bytes, key);
  AppendBigEndian(bytes, value_ttl.count());
  bytes += value;
  return bytes;
}

absl::StatusOr<Outcome> Outcome::Decode(std::string_view bytes) {
  ByteReader reader(bytes);
  ReadStamp(reader);
  const Outcome outcome{Kind{reader.Read<uint8_t>()}, ReadStamp(reader)};
  if (!reader.ok() || outcome.kind > Kind::kChecked) return Damaged();
  return outcome;
}

std::string Outcome::Encode() const {
  std::string bytes;
  AppendBigEndian(bytes, OutcomeEnd(stamp).bits());
  bytes += static_cast<char>(kind);
  AppendBigEndian(bytes, stamp.bits());
  return bytes;
}

}  // namespace ebbkv::mvcc
