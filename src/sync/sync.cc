#include "sync/sync.h"

#include <algorithm>
#include <set>
#include <thread>
#include <utility>
#include <vector>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "base/periodic_thread.h"
#include "bulk/target.h"
#include "sync/checks.h"
#include "sync/context.h"
#include "sync/enrolment.h"
#include "sync/planner.h"
#include "sync/session.h"

namespace ebbkv::sync {
namespace {

constexpr Millis kReportPeriod{250};
constexpr absl::Duration kWatchPeriod = absl::Milliseconds(50);
constexpr int kWatchesPerKeyspaceCheck = 20;
constexpr absl::Duration kClaimPeriod = absl::Milliseconds(250);

absl::StatusOr<kv::Keyspace> FindKeyspace(bulk::Cluster& cluster, const Options& options) {
  if (options.keyspace.starts_with(Owners::KeyspaceOf(""))) {
    return absl::InvalidArgumentError(
        absl::StrCat("keyspace ", options.keyspace,
                     " has a name that syncs keep for themselves; choose another"));
  }
  ABSL_ASSIGN_OR_RETURN(const bulk::Target target, bulk::Target::Find(cluster, options.keyspace));
  if (!target.default_ttl) return target.keyspace;
  return absl::InvalidArgumentError(absl::StrCat("keyspace ", options.keyspace,
                                                 " has a default TTL, by which rows would vanish "
                                                 "while their source has them; choose one without, "
                                                 "and give --expire"));
}

// Runs every source, until one fails or `goes_on` is false.
absl::Status RunSources(const Context& context, absl::FunctionRef<bool()> goes_on) {
  absl::Notification halt;
  absl::Mutex mutex;
  absl::Status failure;
  {
    std::vector<std::jthread> threads;
    threads.reserve(context.options.sources.size());
    for (size_t i = 0; i < context.options.sources.size(); ++i) {
      threads.emplace_back([&, i] {
        NameThisThread("sync-source");
        const absl::Status status = RunSource({context, i, halt});
        const absl::MutexLock lock(mutex);
        if (failure.ok() || (absl::IsAlreadyExists(failure) && !status.ok())) failure = status;
      });
    }
    const auto has_failed = [&] { return !failure.ok(); };
    const absl::MutexLock lock(mutex);
    while (goes_on() && !mutex.AwaitWithTimeout(absl::Condition(&has_failed), kWatchPeriod)) {
    }
    halt.Notify();
  }
  return failure;
}

// One process's part in a sync.
class Process {
 public:
  Process(const Options& options, bulk::Cluster& cluster, kv::Keyspace keyspace,
          const absl::Notification& stop, const Say& say)
      : options_(options),
        cluster_(cluster),
        keyspace_(std::move(keyspace)),
        stop_(stop),
        say_(say) {}

  absl::Status Run() {
    while (!stop_.HasBeenNotified()) {
      Lease lease(cluster_, options_);
      ABSL_ASSIGN_OR_RETURN(const bool has_it, StandBy(lease));
      if (!has_it) break;
      const absl::Status status = Hold(lease);
      if (!lease.is_lost()) {
        lease.Release(status);
        return status;
      }
      say_(absl::StrCat("another process has taken sync ", options_.name, " over"));
    }
    return absl::OkStatus();
  }

 private:
  // False if it is stopped first.
  absl::StatusOr<bool> StandBy(Lease& lease) const {
    std::string told;
    do {
      const absl::StatusOr<std::string> holder = lease.Claim();
      if (!holder.ok() && !MayPass(holder.status())) return holder.status();
      if (holder.ok() && holder->empty()) return true;
      if (lease.has_live_rival() && !has_obeyed_flags_ &&
          (options_.restart || !options_.recopy.empty())) {
        return absl::FailedPreconditionError(
            absl::StrCat("sync ", options_.name, " is run by ", holder.value_or(""),
                         "; stop that and its standbys before --restart or --recopy"));
      }
      const std::string line =
          holder.ok() ? absl::StrCat("standing by, as sync ", options_.name, " is run by ", *holder)
                      : absl::StrCat("trying again, as ", holder.status().message());
      if (std::exchange(told, line) != line) say_(line);
    } while (!stop_.WaitForNotificationWithTimeout(kClaimPeriod));
    return false;
  }

  absl::Status Hold(Lease& lease) {
    say_(absl::StrCat("running sync ", options_.name));
    const PeriodicThread reports("sync-lease", kReportPeriod,
                                 [&] { lease.Report().IgnoreError(); });
    while (!stop_.HasBeenNotified() && !lease.is_lost()) {
      if (lease.is_paused()) {
        AwaitResume(lease);
        continue;
      }
      const absl::Status status = Work(lease);
      if (MayPass(status)) {
        say_(absl::StrCat("trying again, as ", status.message()));
        stop_.WaitForNotificationWithTimeout(absl::Seconds(1));
      } else if (!absl::IsAlreadyExists(status)) {
        ABSL_RETURN_IF_ERROR(status);
      }
    }
    return absl::OkStatus();
  }

  void AwaitResume(Lease& lease) const {
    say_("paused");
    lease.SetIdle(true);
    while (lease.is_paused() && !lease.is_lost() &&
           !stop_.WaitForNotificationWithTimeout(kWatchPeriod)) {
    }
    lease.SetIdle(false);
    if (!lease.is_paused()) say_("resumed");
  }

  absl::Status Work(Lease& lease) {
    ABSL_ASSIGN_OR_RETURN(const TableRecords stored, ReadRecords(cluster_, options_.name));
    Directory directory(lease, stored);
    Owners owners(cluster_, lease, directory, keyspace_);
    const Context context{options_, say_, cluster_, keyspace_, lease, directory, owners};
    ABSL_RETURN_IF_ERROR(Enrol(context, !has_obeyed_flags_));
    has_obeyed_flags_ = true;
    ABSL_RETURN_IF_ERROR(Plan(context));
    absl::Status keyspace;
    int turns = 0;
    const absl::Status status = RunSources(context, [&] {
      if (++turns % kWatchesPerKeyspaceCheck == 0) keyspace = CheckKeyspace();
      return keyspace.ok() && !stop_.HasBeenNotified() && !lease.is_lost() && !lease.is_paused();
    });
    return keyspace.ok() ? status : keyspace;
  }

  // The cluster takes rows for one that has been dropped.
  absl::Status CheckKeyspace() const {
    const absl::StatusOr<bulk::Target> now = bulk::Target::Find(cluster_, options_.keyspace);
    const bool is_same = now.ok() ? now->keyspace.StoredKey("") == keyspace_.StoredKey("")
                                  : !absl::IsNotFound(now.status());
    if (is_same) return absl::OkStatus();
    return absl::NotFoundError(
        absl::StrCat("keyspace ", options_.keyspace,
                     " has been dropped; create it, and run this again to copy all"));
  }

  const Options& options_;
  bulk::Cluster& cluster_;
  const kv::Keyspace keyspace_;
  const absl::Notification& stop_;
  const Say& say_;
  bool has_obeyed_flags_ = false;
};

}  // namespace

absl::Status CheckSync(const Options& options, bulk::Cluster& cluster, const Say& say) {
  ABSL_RETURN_IF_ERROR(FindKeyspace(cluster, options).status());
  return CheckSources(options, /*begun=*/{}, say);
}

absl::Status RunSync(const Options& options, bulk::Cluster& cluster, const absl::Notification& stop,
                     const Say& say) {
  ABSL_ASSIGN_OR_RETURN(kv::Keyspace keyspace, FindKeyspace(cluster, options));
  ABSL_ASSIGN_OR_RETURN(const std::optional<v1::Sync> known, FindSync(cluster, options.name));
  std::set<std::string> begun;
  const v1::Sync record = known.value_or(v1::Sync());
  for (const v1::SyncSource& source : record.sources()) {
    if (source.has_checkpoint()) begun.insert(source.name());
  }
  ABSL_RETURN_IF_ERROR(CheckSources(options, begun, say));
  return Process(options, cluster, std::move(keyspace), stop, say).Run();
}

absl::StatusOr<std::optional<v1::Sync>> FindSync(bulk::Cluster& cluster, const std::string& name) {
  ABSL_ASSIGN_OR_RETURN(const auto all, cluster.Ask<v1::SyncList>("Syncs/List", v1::Empty()));
  const auto found = std::ranges::find(all.syncs(), name, &v1::Sync::name);
  return found != all.syncs().end() ? std::optional(*found) : std::nullopt;
}

absl::Status RemoveSync(bulk::Cluster& cluster, const std::string& name) {
  v1::Sync sync;
  sync.set_name(name);
  ABSL_RETURN_IF_ERROR(cluster.Ask("Syncs/Remove", sync).status());
  v1::Keyspace owners;
  owners.set_name(Owners::KeyspaceOf(name));
  const absl::Status dropped = cluster.Ask("Admin/DropKeyspace", owners).status();
  return absl::IsNotFound(dropped) ? absl::OkStatus() : dropped;
}

}  // namespace ebbkv::sync
