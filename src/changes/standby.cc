#include "changes/standby.h"

#include <algorithm>
#include <utility>

#include "absl/container/btree_map.h"
#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "changes/tour.h"
#include "kv/change.h"

namespace ebbkv::changes {
namespace {

constexpr size_t kAdvancesAtOnce = 1024;
// A version is this much older than its arrival, so that every snapshot in use sees it.
constexpr Millis kCommitMargin = std::chrono::minutes(1);

kv::Key SourceKey() { return kv::FeedKey("source"); }

// Writes changes in as few requests as their order allows.
class Applier {
 public:
  Applier(const txn::Links& links, Time now, Time expires)
      : links_(links), commit_(Stamp().Next(now - kCommitMargin)), expires_(expires) {}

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
    const Stamp end = change.deadline ? Stamp().Next(*change.deadline) : mvcc::kEndOfTime;
    if (end <= commit_) return kv::Erase{std::move(key)};
    return kv::Put{std::move(key),
                   mvcc::Version{commit_, end, commit_, commit_, std::move(value)}.Encode()};
  }

  absl::Status Send(kv::Request write) {
    write.divisible = true;
    write.expires = expires_;
    CallAll(links_, {&write, 1});
    if (!kv::IsLocked(write.status)) return write.status;
    return absl::AbortedError("the changes were not applied in time; try again");
  }

  const txn::Links& links_;
  const Stamp commit_;
  const Time expires_;
  absl::btree_map<std::string_view, kv::Change> last_;  // By key.
};

}  // namespace

absl::Status Standby::CheckNotPromoted() const {
  if (node_.store().feed_terms()->held_at != storage::FeedTerms::kPromoted) return absl::OkStatus();
  return absl::FailedPreconditionError(
      "the standby has been promoted, and takes no feed again; remove the feed, or send it to a "
      "new "
      "cluster with --restart --snapshot");
}

absl::Status Standby::Follow(const v1::StandbySource& source,
                             absl::FunctionRef<absl::Status()> check_empty) {
  ABSL_RETURN_IF_ERROR(CheckNotPromoted());
  const std::string name = absl::StrCat("feed ", source.feed(), " of cluster ", source.cluster());
  ABSL_ASSIGN_OR_RETURN(kv::Result stored, courier_.Call({{kv::Get{SourceKey()}}}));
  if (!stored.found) {
    ABSL_RETURN_IF_ERROR(check_empty());
    const kv::Put claim{
        .key = SourceKey(), .value = name, .when = kv::When::kAbsent, .with_old_value = true};
    ABSL_ASSIGN_OR_RETURN(stored, courier_.Call({{claim}}));
  }
  if (stored.found && stored.value != name) {
    return absl::FailedPreconditionError(absl::StrCat("that cluster is the standby of ",
                                                      stored.value, "; give this feed a new one"));
  }
  return source.start_ms() != 0 ? Hold(FromUnixMillis(source.start_ms()), 1) : absl::OkStatus();
}

absl::Status Standby::Apply(const v1::Application& application) {
  if (application.as_standby()) ABSL_RETURN_IF_ERROR(CheckNotPromoted());
  Applier applier(courier_.links(), node_.Now(), FromUnixMillis(application.expires_ms()));
  ABSL_RETURN_IF_ERROR(kv::ForEachChange(
      application.changes(), [&](const kv::Change& change) { return applier.Add(change); }));
  return applier.Flush();
}

absl::Status Standby::Advance(Time time) {
  ABSL_RETURN_IF_ERROR(CheckNotPromoted());
  return Hold(time, kAdvancesAtOnce);
}

absl::Status Standby::Promote() {
  ABSL_ASSIGN_OR_RETURN(const kv::Result source, courier_.Call({{kv::Get{SourceKey()}}}));
  if (source.found) return Hold(storage::FeedTerms::kPromoted, 1);
  return absl::FailedPreconditionError(
      "this cluster is no standby; give --addr a node of the one that a feed writes to");
}

// A merge keeps the terms of the left region. So only one region at a time, from left to right, is
// sure to reach all.
absl::Status Standby::Hold(Time time, size_t regions_at_once) {
  const std::string terms = storage::FeedTerms{.held_at = time}.Encode();
  const auto hold = [&](const KeyRange& places) {
    const KeyRange heads = kv::InClass(storage::kTermsClass, places);
    return kv::Request{{kv::SetTerms{heads, terms}}};
  };
  return TourRegions(courier_.links(), regions_at_once, hold,
                     [](const KeyRange&, kv::Request&) { return absl::OkStatus(); });
}

}  // namespace ebbkv::changes
