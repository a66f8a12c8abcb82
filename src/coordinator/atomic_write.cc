#include "coordinator/atomic_write.h"

#include <algorithm>
#include <atomic>
#include <iterator>
#include <memory>
#include <utility>
#include <vector>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "base/units.h"
#include "cluster/tenure.h"
#include "coordinator/lock_plan.h"
#include "coordinator/unlocking.h"

namespace ebbkv::coordinator {
namespace {

using kv::Request;

constexpr int kMaxAttempts = 4;
constexpr int kMaxRegroupings = 100;
constexpr size_t kMaxRegionsAtOnce = 16;
constexpr Millis kLeasePerRegion{2};
constexpr size_t kKeysPerMilliOfLease = 25;

void Ignore(const absl::Status&) {}

// Whether a request that ended so has certainly changed nothing.
bool DidNothing(const absl::Status& status) {
  return absl::IsAborted(status) || absl::IsInvalidArgument(status) ||
         absl::IsResourceExhausted(status) || absl::IsUnimplemented(status) ||
         kv::IsLeaderless(status) || kv::IsLocked(status) || kv::IsMisrouted(status);
}

class AtomicWrite : public std::enable_shared_from_this<AtomicWrite> {
 public:
  AtomicWrite(Workshop& workshop, Request& whole, absl::AnyInvocable<void()> done)
      : workshop_(workshop), whole_(whole), plan_(whole), done_(std::move(done)) {}

  void Begin() {
    whole_.status = CheckLimits();
    if (whole_.status.ok()) {
      Attempt();
    } else {
      done_();
    }
  }

 private:
  absl::Status CheckLimits() const {
    for (const kv::Command& command : whole_.commands) {
      ABSL_RETURN_IF_ERROR(kv::CheckLimits(command));
    }
    if (plan_.steps().size() <= kMaxLockedKeys) return absl::OkStatus();
    return absl::InvalidArgumentError(absl::StrCat("the request is over the limit of ",
                                                   kMaxLockedKeys,
                                                   " keys for one across regions; split it up"));
  }

  size_t EndOfRegion(size_t first) const {
    return plan_.EndOfRegion(workshop_.atlas(), first, claim_.decision);
  }

  void Attempt() {
    claim_.decision = plan_.DecisionKey(workshop_.NewId());
    Millis lease = kLease + Millis(plan_.steps().size() / kKeysPerMilliOfLease);
    for (size_t first = 0, end = 0; (end = EndOfRegion(first)) > first; first = end) {
      lease += kLeasePerRegion;
    }
    now_ = std::max(now_, workshop_.time().Now());
    claim_.expires = now_ + lease;
    loans_.clear();
    loaned_bytes_ = 0;
    wave_size_ = kMaxRegionsAtOnce;
    SendWave();
  }

  // Several regions are asked at once not to wait, since a later one may lock before an earlier.
  void SendWave() {
    wave_.clear();
    reached_ = loans_.size();
    for (size_t end = 0; wave_.size() < wave_size_ && (end = EndOfRegion(reached_)) > reached_;) {
      Request& part = wave_.emplace_back();
      for (; reached_ < end; ++reached_) {
        const LockPlan::Step& step = plan_.steps()[reached_];
        part.commands.emplace_back(
            kv::Lock{step.key, claim_, now_, step.needs_value, false, step.may_grow});
        part.guards.insert(part.guards.end(), step.guards.begin(), step.guards.end());
      }
    }
    if (wave_.empty()) {
      Decide();
      return;
    }
    std::get<kv::Lock>(wave_.front().commands.front()).waits = wave_.size() == 1;
    unanswered_ = wave_.size() + 1;
    for (Request& part : wave_) {
      workshop_.Submit({&part, 1}, [self = shared_from_this()](size_t) { self->OnPartAnswered(); });
    }
    OnPartAnswered();
  }

  void OnPartAnswered() {
    if (--unanswered_ > 0) return;
    absl::Status failure;
    for (Request& part : wave_) {
      now_ = std::max(now_, part.now);
      locked_at_ = std::max(locked_at_, part.stamp);
      if (failure.ok() && part.status.ok()) TakeLoans(part);
      // A lock that may still be on its way could come after its release.
      if (!part.status.ok() && (failure.ok() || !DidNothing(part.status))) failure = part.status;
    }
    if (failure.ok() && loaned_bytes_ > cluster::kMaxWriteBytes) {
      failure = absl::InvalidArgumentError(absl::StrCat("the request would read over the limit of ",
                                                        FormatBytes(cluster::kMaxWriteBytes),
                                                        " across regions; split it up"));
    }
    if (failure.ok()) {
      wave_size_ = std::min(2 * wave_size_, kMaxRegionsAtOnce);
      SendWave();
    } else if (CanRegroup(failure) || (kv::IsLocked(failure) && wave_.size() > 1)) {
      StepBack();
    } else {
      Abandon(failure);
    }
  }

  bool CanRegroup(const absl::Status& failure) {
    return kv::IsMisrouted(failure) && ++regroupings_ <= kMaxRegroupings;
  }

  void TakeLoans(Request& part) {
    for (kv::Result& result : part.results) {
      loaned_bytes_ += std::ssize(result.value);
      loans_.push_back({plan_.steps()[loans_.size()].key, result.found, false, result.number,
                        std::move(result.value), result.deadline});
    }
  }

  // Lets go of all after the region that refused, and then waits for that one.
  void StepBack() {
    Release(loans_.size(), [self = shared_from_this()](const absl::Status& status) {
      self->wave_size_ = 1;
      if (status.ok()) {
        self->SendWave();
      } else {
        self->Abandon(status);
      }
    });
  }

  void Release(size_t first, kv::Finished done) {
    std::vector<kv::Loan> unchanged;
    for (size_t i = first; i < reached_; ++i) unchanged.push_back({plan_.steps()[i].key});
    Unlock(workshop_, claim_.decision, std::move(unchanged), now_, Stamp(), std::move(done));
  }

  // For a claim that will never change a key.
  void Abandon(const absl::Status& cause) {
    Release(0, Ignore);
    const bool may_pass = kv::IsLocked(cause) || kv::IsMisrouted(cause) || absl::IsUnknown(cause);
    if (may_pass && ++attempts_ < kMaxAttempts) {
      Attempt();
      return;
    }
    whole_.status = !may_pass || kv::IsLocked(cause)
                        ? cause
                        : kv::Leaderless(
                              "the regions keep changing, so nothing was done; try again, and see "
                              "`ebbkv status`");
    done_();
  }

  void Decide() {
    kv::Decide decide{claim_.decision, claim_.expires, now_, loans_};
    std::ranges::sort(decide.loans, {},
                      [](const kv::Loan& loan) -> std::string_view { return loan.key.stored; });
    Request last{.guards = whole_.guards, .after = locked_at_};
    for (kv::Guard& guard : last.guards) {
      // Its region has vouched for it, and it has been locked since. But it may have expired.
      if (kv::FindLoan(decide.loans, guard.key.stored) != nullptr) guard.writes.reset();
    }
    last.commands.reserve(whole_.commands.size() + 1);
    last.commands.emplace_back(std::move(decide));
    std::ranges::move(whole_.commands, std::back_inserter(last.commands));
    workshop_.Send(std::move(last),
                   [self = shared_from_this()](Request& answer) { self->OnDecided(answer); });
  }

  void OnDecided(Request& last) {
    now_ = std::max(now_, last.now);
    if (DidNothing(last.status) || (absl::IsUnknown(last.status) && kv::IsReadOnly(whole_))) {
      std::move(last.commands.begin() + 1, last.commands.end(), whole_.commands.begin());
      if (CanRegroup(last.status)) {
        SendWave();
      } else {
        Abandon(last.status);
      }
      return;
    }
    // If the outcome is unknown, the locks stay until the regions resolve them.
    whole_.status = last.status;
    whole_.now = last.now;
    if (last.status.ok()) {
      auto decision = kv::Decision::Decode(last.results.front().value);
      if (decision.ok()) {
        CarryOut(workshop_, claim_.decision, *std::move(decision), last.stamp, Ignore);
      }
      last.results.erase(last.results.begin());
      whole_.results = std::move(last.results);
    }
    done_();
  }

  Workshop& workshop_;
  Request& whole_;
  const LockPlan plan_;
  absl::AnyInvocable<void()> done_;
  int attempts_ = 0;
  int regroupings_ = 0;
  Time now_;         // The latest that this node, or any of the regions, has shown.
  Stamp locked_at_;  // Feeds order a key's changes by their stamps, whichever region gave them.

  kv::Claim claim_;
  std::vector<kv::Loan> loans_;  // For the first steps of the plan, which are locked.
  int64_t loaned_bytes_ = 0;
  size_t reached_ = 0;  // The steps from here on are not locked.
  size_t wave_size_ = 0;
  std::vector<Request> wave_;
  std::atomic<size_t> unanswered_ = 0;
};

}  // namespace

void AnswerUnderLocks(Workshop& workshop, Request& request, absl::AnyInvocable<void()> done) {
  request.results.clear();
  std::make_shared<AtomicWrite>(workshop, request, std::move(done))->Begin();
}

}  // namespace ebbkv::coordinator
