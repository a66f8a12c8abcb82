#include "changes/standby.h"

#include <algorithm>
#include <utility>

#include "absl/container/btree_map.h"
#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "base/coding.h"
#include "changes/registry.h"
#include "changes/tour.h"
#include "kv/change.h"

namespace ebbkv::changes {
namespace {

constexpr size_t kAdvancesAtOnce = 1024;

kv::Key SourceKey() { return kv::FeedKey("source"); }

// The newest process that a feed has had here.
struct WriterRecord {
  static kv::Key KeyOf(const v1::Writer& writer) {
    return kv::FeedKey(absl::StrCat("writer/", writer.cluster(), "/", writer.feed()));
  }
  static WriterRecord Decode(std::string_view bytes) {
    ByteReader reader(bytes);
    return {reader.Read<uint64_t>(), reader.Read<uint64_t>(),
            FromUnixMillis(reader.Read<int64_t>())};
  }
  std::string Encode() const {
    std::string bytes;
    AppendBigEndian(bytes, start);
    AppendBigEndian(bytes, epoch);
    AppendBigEndian(bytes, ToUnixMillis(writes_from));
    return bytes;
  }

  uint64_t start = 0;
  uint64_t epoch = 0;
  Time writes_from;  // By then the calls of the one before it have expired.
};

absl::Status Incomplete(const v1::Writer& writer) {
  return absl::FailedPreconditionError(
      absl::StrCat("the cluster at --to lacks what feed ", writer.feed(),
                   " has sent before; check the address, or add --restart --snapshot to fill it"));
}

// Writes changes in as few requests as their order allows.
class Applier {
 public:
  Applier(const txn::Links& links, Time now, Time expires)
      : links_(links), now_(now), expires_(expires) {}

  absl::Status Add(const kv::Change& change) {
    const bool is_range = change.kind == kv::Change::Kind::kDeleteRange;
    if (change.kind == kv::Change::Kind::kTable || !storage::Scope().Contains(change.key)) {
      return absl::InvalidArgumentError("a change is not one of clients' keys; upgrade the tool");
    }
    if (!is_range) {
      last_.insert_or_assign(change.key, change);
      return absl::OkStatus();
    }
    ABSL_RETURN_IF_ERROR(Flush());
    const KeyRange range{std::string(change.key), std::string(change.value)};
    return Send({.commands = {kv::DeleteRange{storage::Scope().Clip(range)}}});
  }

  absl::Status DeleteRawKeys() {
    for (const char key_class : kv::Keyspace::RawClasses()) {
      ABSL_RETURN_IF_ERROR(
          Send({.commands = {kv::DeleteRange{KeyRange::WithPrefix({key_class})}}}));
    }
    return absl::OkStatus();
  }

  absl::Status Flush() {
    kv::Request write;
    for (const auto& [key, change] : std::exchange(last_, {})) {
      write.commands.push_back(CommandFor(change));
    }
    return write.commands.empty() ? absl::OkStatus() : Send(std::move(write));
  }

 private:
  kv::Command CommandFor(const kv::Change& change) const {
    kv::Key key;
    key.stored = change.key;
    if (change.kind != kv::Change::Kind::kPut) return kv::Erase{std::move(key)};
    std::string value(change.value);
    if (!mvcc::IsKey(change.key)) {
      return kv::Put{std::move(key), std::move(value),
                     change.deadline ? kv::Expiry::At(*change.deadline) : kv::Expiry()};
    }
    if (HasPassed(change.deadline, now_)) return kv::Erase{std::move(key)};
    return kv::Put{std::move(key),
                   mvcc::Version::Copied(std::move(value), change.deadline, now_).Encode()};
  }

  absl::Status Send(kv::Request write) {
    write.divisible = true;
    write.expires = expires_;
    CallAll(links_, {&write, 1});
    if (!kv::IsLocked(write.status)) return write.status;
    return absl::AbortedError("the changes were not applied in time; try again");
  }

  const txn::Links& links_;
  const Time now_;
  const Time expires_;
  absl::btree_map<std::string_view, kv::Change> last_;  // By key.
};

}  // namespace

absl::Status Standby::CheckNotPromoted() const {
  if (node_.store().feed_terms()->held_at != storage::FeedTerms::kPromoted) return absl::OkStatus();
  return absl::FailedPreconditionError(
      "the standby has been promoted, and takes no feed again; remove the feed, or send it to a "
      "new cluster with --restart --snapshot");
}

absl::Status Standby::Claim(const v1::Writer& writer,
                            absl::FunctionRef<absl::Status()> check_empty) {
  ABSL_RETURN_IF_ERROR(CheckNotPromoted());
  if (node_.store().feed_terms()->WatchesAny()) {
    return absl::FailedPreconditionError(
        "that cluster has a feed with --expirations, which a standby cannot serve; remove it "
        "first");
  }
  const std::string name = absl::StrCat("feed ", writer.feed(), " of cluster ", writer.cluster());
  ABSL_ASSIGN_OR_RETURN(kv::Result stored, courier_.Call({{kv::Get{SourceKey()}}}));
  if (!stored.found) ABSL_RETURN_IF_ERROR(check_empty());
  if (!stored.found && writer.epoch() != 0) {
    const kv::Put claim{
        .key = SourceKey(), .value = name, .when = kv::When::kAbsent, .with_old_value = true};
    ABSL_ASSIGN_OR_RETURN(stored, courier_.Call({{claim}}));
  }
  if (!stored.found || stored.value == name) return absl::OkStatus();
  return absl::FailedPreconditionError(
      absl::StrCat("that cluster is the standby of ", stored.value, "; give this feed a new one"));
}

absl::Status Standby::Follow(const v1::Writer& writer,
                             absl::FunctionRef<absl::Status()> check_empty) {
  const kv::Key key = WriterRecord::KeyOf(writer);
  ABSL_ASSIGN_OR_RETURN(const kv::Result stored, courier_.Call({{kv::Get{key}}}));
  const WriterRecord last = WriterRecord::Decode(stored.value);
  if (writer.epoch() != 0 && last.epoch > writer.epoch()) return TakenOver(writer.feed());
  if (writer.as_standby()) {
    if (writer.has_sent() && last.start != writer.start()) return Incomplete(writer);
    ABSL_RETURN_IF_ERROR(Claim(writer, check_empty));
  }
  // A new standby's time is about to go back to the feed's, at which its own expired keys would be
  // alive. Deleting them is a call like any other, which a later Follow has to wait out.
  const bool is_new = writer.as_standby() && writer.epoch() != 0 && !writer.has_sent() &&
                      !node_.store().feed_terms()->held_at;
  const Time began = node_.Now();
  if (writer.epoch() > last.epoch || is_new) {
    const WriterRecord next{writer.start(), writer.epoch(),
                            stored.found ? node_.Now() + kLease : Time()};
    ABSL_ASSIGN_OR_RETURN(const bool swapped, courier_.Swap(key, stored, next.Encode()));
    if (!swapped) return absl::AbortedError("another process has come between; try again");
  }
  if (!writer.as_standby() || writer.epoch() == 0) return absl::OkStatus();
  if (is_new) {
    if (absl::Status empty = check_empty(); empty.ok()) {
      ABSL_RETURN_IF_ERROR(Applier(courier_.links(), began, began + kLease).DeleteRawKeys());
    } else if (!absl::IsFailedPrecondition(empty)) {
      return empty;
    }
  }
  return Hold(FromUnixMillis(writer.passed_ms()), 1);
}

absl::StatusOr<Time> Standby::CheckWriter(const v1::Writer& writer) {
  if (writer.as_standby()) ABSL_RETURN_IF_ERROR(CheckNotPromoted());
  ABSL_ASSIGN_OR_RETURN(const kv::Result stored,
                        courier_.Call({{kv::Get{WriterRecord::KeyOf(writer)}}}));
  const WriterRecord last = WriterRecord::Decode(stored.value);
  if (last.epoch == writer.epoch()) return last.writes_from;
  return last.epoch > writer.epoch() ? TakenOver(writer.feed()) : Incomplete(writer);
}

absl::Status Standby::Apply(const v1::Application& application) {
  if (application.has_writer()) {
    ABSL_ASSIGN_OR_RETURN(const Time writes_from, CheckWriter(application.writer()));
    if (node_.Now() < writes_from) {
      return absl::AbortedError(
          "calls of the feed's last process may still be under way; try again");
    }
  }
  Applier applier(courier_.links(), node_.Now(), FromUnixMillis(application.expires_ms()));
  ABSL_RETURN_IF_ERROR(kv::ForEachChange(
      application.changes(), [&](const kv::Change& change) { return applier.Add(change); }));
  return applier.Flush();
}

absl::Status Standby::Advance(const v1::Writer& writer) {
  ABSL_RETURN_IF_ERROR(CheckWriter(writer).status());
  return Hold(FromUnixMillis(writer.passed_ms()), kAdvancesAtOnce);
}

absl::Status Standby::Promote() {
  ABSL_ASSIGN_OR_RETURN(const kv::Result source, courier_.Call({{kv::Get{SourceKey()}}}));
  if (source.found) return Hold(storage::FeedTerms::kPromoted, 1);
  return absl::FailedPreconditionError(
      "this cluster is no standby; give --addr a node of the one that a feed writes to");
}

absl::Status Standby::Hold(Time time, size_t regions_at_once) {
  return SpreadTerms(courier_.links(), regions_at_once, {.held_at = time}).status();
}

}  // namespace ebbkv::changes
