#include "sync/lease.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <utility>

#include "absl/random/random.h"
#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"

namespace ebbkv::sync {
namespace {

constexpr Millis kLeastWindow = std::chrono::seconds(2);

std::string NameOfThisProcess() {
  std::array<char, HOST_NAME_MAX + 1> host{};
  gethostname(host.data(), HOST_NAME_MAX);
  return absl::StrCat("process ", getpid(), " on ", host.data());
}

}  // namespace

Lease::Lease(bulk::Cluster& cluster, const Options& options)
    : cluster_(cluster), options_(options), window_(cluster.Now(), kLeastWindow) {
  record_.set_name(options.name);
  record_.set_keyspace(options.keyspace);
  record_.set_owner(absl::Uniform<uint64_t>(absl::BitGen()) | 1);
  record_.set_process(NameOfThisProcess());
}

absl::StatusOr<std::string> Lease::Claim() {
  v1::SyncReport claim;
  claim.set_lease_ms(options_.takeover_after.count());
  {
    const absl::MutexLock lock(mutex_);
    *claim.mutable_sync() = record_;
  }
  ABSL_ASSIGN_OR_RETURN(const auto stored, cluster_.Ask<v1::Sync>("Syncs/Claim", claim));
  if (stored.owner() != claim.sync().owner()) {
    if (std::exchange(rival_heard_ms_, stored.heard_ms()) != stored.heard_ms()) ++rival_reports_;
    return stored.process();
  }
  Hear(stored);
  const absl::MutexLock lock(mutex_);
  for (const SourceOptions& wanted : options_.sources) {
    v1::SyncSource& source = *record_.add_sources();
    source.set_fresh_ms(stored.now_ms());
    const auto old = std::ranges::find(stored.sources(), wanted.name(), &v1::SyncSource::name);
    if (old != stored.sources().end()) source = *old;
    source.set_name(wanted.name());
    source.set_address(wanted.url.ToPublicString());
    source.clear_phase();
    source.clear_trouble();
  }
  return "";
}

absl::Status Lease::Report(std::span<const v1::SyncTable> tables, const v1::SyncRules* rules) {
  const absl::MutexLock turn(reporting_);
  do {
    v1::SyncReport report;
    report.set_lease_ms(options_.takeover_after.count());
    if (rules != nullptr) *report.mutable_rules() = *std::exchange(rules, nullptr);
    for (size_t bytes = 0; !tables.empty() && bytes < kMiB; tables = tables.subspan(1)) {
      bytes += (*report.add_tables() = tables.front()).ByteSizeLong();
    }
    ABSL_RETURN_IF_ERROR(
        cluster_.Retry("", [&](const bulk::Route& route) { return Send(route, report); }));
  } while (!tables.empty());
  return absl::OkStatus();
}

void Lease::Release(const absl::Status& outcome) {
  constexpr size_t kMaxErrorBytes = 4096;
  const absl::MutexLock turn(reporting_);
  v1::SyncReport report;
  {
    const absl::MutexLock lock(mutex_);
    record_.set_error(outcome.message().substr(0, kMaxErrorBytes));
    record_.set_sequence(record_.sequence() + 1);
    *report.mutable_sync() = record_;
  }
  // The lease runs out by itself.
  cluster_.Tell("Syncs/Report", report).IgnoreError();
}

absl::Status Lease::Send(const bulk::Route& route, v1::SyncReport& report) {
  {
    const absl::MutexLock lock(mutex_);
    record_.set_sequence(record_.sequence() + 1);
    *report.mutable_sync() = record_;
  }
  v1::Sync stored;
  const absl::Status status = cluster_.Call(route, "Syncs/Report", report, stored);
  if (status.ok()) Hear(stored);
  const absl::MutexLock lock(mutex_);
  if (absl::IsFailedPrecondition(status)) loss_ = status;
  return status;
}

void Lease::Hear(const v1::Sync& stored) {
  window_.Tell(FromUnixMillis(stored.now_ms()));
  const absl::MutexLock lock(mutex_);
  record_.set_lease_end_ms(stored.lease_end_ms());
  record_.set_paused(stored.paused());
}

v1::SyncSource Lease::source(size_t i) const {
  const absl::MutexLock lock(mutex_);
  return record_.sources(static_cast<int>(i));
}

void Lease::Edit(size_t i, absl::FunctionRef<void(v1::SyncSource&)> edit) {
  const absl::MutexLock lock(mutex_);
  edit(*record_.mutable_sources(static_cast<int>(i)));
}

Time Lease::fresh() const {
  const absl::MutexLock lock(mutex_);
  return FromUnixMillis(
      std::ranges::min_element(record_.sources(), {}, &v1::SyncSource::fresh_ms)->fresh_ms());
}

void Lease::SetIdle(bool is_idle) {
  const absl::MutexLock lock(mutex_);
  record_.set_idle(is_idle);
}

bool Lease::is_paused() const {
  const absl::MutexLock lock(mutex_);
  return record_.paused();
}

bool Lease::is_lost() const {
  const absl::MutexLock lock(mutex_);
  return !loss_.ok();
}

absl::Status Lease::Attempt(absl::FunctionRef<absl::Status(Time)> write) {
  Time end;
  {
    const absl::MutexLock lock(mutex_);
    ABSL_RETURN_IF_ERROR(loss_);
    end = FromUnixMillis(record_.lease_end_ms());
  }
  if (Now() < end) return window_.Attempt(write, end);
  return absl::AbortedError("the cluster has not renewed the sync's lease; see `ebbkv status`");
}

}  // namespace ebbkv::sync
