#include "txn/service.h"

#include <algorithm>
#include <utility>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "absl/synchronization/notification.h"
#include "mvcc/keys.h"

namespace ebbkv::txn {
namespace {

constexpr Millis kWaitTick{5};
constexpr Millis kDeadlockPeriod{100};

Links LinksOf(kv::Node& node, placement::Placement& placement) {
  const auto end_of_region = [&placement](std::string_view key) -> absl::StatusOr<std::string> {
    if (const auto route = placement.regions.LocatePlain(key)) return route->bounds.end;
    return kv::Leaderless("a region has yet to report; try again");
  };
  return {node.keys(), *node.options().clock,
          std::bind_front(&placement::TimestampOracle::Take, &placement.timestamps, 1),
          std::bind_front(&placement::TimestampOracle::MayHaveGiven, &placement.timestamps),
          end_of_region};
}

}  // namespace

Service::Service(kv::Node& node, placement::Placement& placement, Millis history)
    : node_(node), history_(history), courier_(LinksOf(node, placement)) {}

Service::~Service() { Stop(); }

void Service::StartUpkeep(GatherWaits gather) {
  watching_ = std::jthread([this, gather = std::move(gather)] { WatchWaits(gather); });
  const Millis period = std::clamp(std::min(node_.options().reclaim.after, history_) / 4,
                                   Millis(100), Millis(10'000));
  collecting_.emplace("ebbkv-collect", period, [this] {
    const absl::Status status = Collect();
    failed_rounds_ = status.ok() ? 0 : failed_rounds_ + 1;
    // An election can fail one round.
    if (failed_rounds_ == 2) {
      node_.options().log(LogLevel::kWarning,
                          absl::StrCat("the safe point cannot rise, so old versions of "
                                       "transactions stay on disk: ",
                                       status.message()));
    }
  });
}

void Service::Stop() {
  resolver_.Stop();
  courier_.waits().Stop();
  collecting_.reset();
  watching_ = {};
}

void Service::WatchWaits(const GatherWaits& gather) {
  NameThisThread("ebbkv-waits");
  Waits& waits = courier_.waits();
  std::vector<Wait> earlier;
  for (Millis watched{0}; waits.AwaitWaiters();) {
    std::this_thread::sleep_for(kWaitTick);
    waits.Tick();
    watched += kWaitTick;
    if (watched < kDeadlockPeriod) continue;
    watched = Millis(0);
    // Most waits are short, and need not trouble other nodes.
    std::vector<Wait> all = waits.List();
    const bool lingers = std::ranges::find_first_of(all, earlier) != all.end();
    earlier = all;
    if (!lingers) continue;
    std::ranges::move(gather(), std::back_inserter(all));
    waits.BreakDeadlocks(all);
  }
}

void Service::Send(mvcc::Command step, Terms terms, Replied done) {
  if (const auto* check = std::get_if<mvcc::CheckPrimary>(&step)) {
    // Only Go's client could do this itself. Python's would roll back what has committed.
    done = [this, now = check->now, done = std::move(done)](absl::StatusOr<Reply> reply) mutable {
      const mvcc::Lock* lock = reply.ok() && !reply->rows.empty() ? &*reply->rows[0].lock : nullptr;
      if (lock == nullptr || !lock->async || !lock->HasExpiredBy(now)) {
        done(std::move(reply));
        return;
      }
      Defer([this, lock = *lock, done = std::move(done)]() mutable {
        done(resolver_.FinishAsync(lock));
      });
    };
  }
  courier_.Send(std::move(step), std::move(terms), std::move(done));
}

absl::StatusOr<Passage> Service::Pass(const mvcc::Lock& lock, Stamp reader,
                                      const KeyRange& in_region) {
  ABSL_ASSIGN_OR_RETURN(const Stamp now, courier_.TakeTimestamp());
  absl::StatusOr<Reply> reply;
  absl::Notification replied;
  Send(mvcc::CheckPrimary{.start = lock.start,
                          .primary = lock.primary,
                          .now = now,
                          .reader = reader,
                          .roll_back_if_missing = lock.HasExpiredBy(now)},
       {}, [&](absl::StatusOr<Reply> answer) {
         reply = std::move(answer);
         replied.Notify();
       });
  replied.WaitForNotification();
  ABSL_RETURN_IF_ERROR(reply.status());
  if (!reply->faults.empty() || reply->fate == mvcc::Fate::kOpen) return Passage::kBlocked;
  if (reply->fate == mvcc::Fate::kPushed) return Passage::kPushed;
  ABSL_RETURN_IF_ERROR(resolver_.Carry({{lock.start, reply->commit}}, in_region));
  return Passage::kCleared;
}

absl::StatusOr<Ledger> Service::AdvanceSafePoint(Stamp target) {
  ABSL_ASSIGN_OR_RETURN(Ledger ledger, collector_.Advance(target));
  ABSL_RETURN_IF_ERROR(node_.store().RaiseSafePoint(ledger.safe_point, node_.Now()));
  return ledger;
}

bool Service::HasLocks() const {
  bool found = false;
  KeyRange locks{{storage::kTxnLockClass}, {storage::kNewestClass}};
  const auto note = [&](std::string_view, const storage::Record&) {
    found = true;
    return false;
  };
  // A walk that gives up has passed so many deleted locks that there are surely old versions.
  return node_.store().Walk(locks, note).ok() && (found || !locks.empty());
}

absl::Status Service::Collect() {
  if (node_.AwaitsTime()) return absl::OkStatus();
  const Stamp target = Stamp().Next(std::max(node_.Now() - history_, Time()));
  if (!node_.WouldGainBy(target) && !HasLocks()) return absl::OkStatus();
  return AdvanceSafePoint(target).status();
}

}  // namespace ebbkv::txn
