#include "txn/courier.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"

namespace ebbkv::txn {
namespace {

using mvcc::Fate;
using mvcc::Fault;

// For each of: an unknown outcome, and a region whose leader is new.
constexpr int kMaxRepeats = 3;
// On a hot key, a step can be woken often and meet another lock each time.
constexpr int kMaxWakings = 64;

// The latest of the timestamps that could come to be a commit's, or to hold one back.
Stamp LatestOf(const mvcc::Command& step) {
  const auto latest_of = [&](const auto& any) {
    if constexpr (requires { any.lock; }) {
      return std::max({any.lock.start, any.lock.for_update, any.lock.min_commit});
    } else if constexpr (requires { any.commit; }) {
      return any.commit;
    } else if constexpr (requires { any.reader; }) {
      return std::max(any.start, any.reader == mvcc::kEndOfTime ? Stamp() : any.reader);
    } else {
      return mvcc::StartOf(step);
    }
  };
  return std::visit(latest_of, step);
}

// Null unless the step only reads.
Stamp* SnapshotOf(mvcc::Command& step) {
  const auto snapshot_of = [](auto& any) -> Stamp* {
    if constexpr (requires { any.snapshot; }) return &any.snapshot.at;
    if constexpr (requires { any.at; }) return &any.at;
    return nullptr;
  };
  return std::visit(snapshot_of, step);
}

// Null unless the step may stop early.
std::vector<std::string>* KeysToGoOf(mvcc::Command& step) {
  if (auto* commit = std::get_if<mvcc::Commit>(&step)) return &commit->keys;
  if (auto* rollback = std::get_if<mvcc::Rollback>(&step)) return &rollback->keys;
  if (auto* release = std::get_if<mvcc::Release>(&step)) return &release->keys;
  return nullptr;
}

class Errand : public std::enable_shared_from_this<Errand> {
 public:
  Errand(Courier& courier, mvcc::Command step, Terms terms, Replied done)
      : links_(courier.links()),
        waits_(courier.waits()),
        step_(std::make_shared<mvcc::Command>(std::move(step))),
        guards_(std::move(terms.guards)),
        wait_until_(links_.clock.Elapsed() + terms.wait),
        done_(std::move(done)) {}

  void Begin() {
    if (links_.may_have_given(LatestOf(*step_))) {
      Send();
    } else {
      WithTimestamp([this](Stamp now) { CheckAgainst(now); });
    }
  }

 private:
  void WithTimestamp(absl::AnyInvocable<void(Stamp)> next) {
    links_.take_timestamp([self = shared_from_this(),
                           next = std::move(next)](const absl::StatusOr<Stamp>& now) mutable {
      now.ok() ? next(*now) : self->Fail(kv::Leaderless(now.status().message()));
    });
  }

  // A timestamp from the future would make commits that later transactions do not see.
  void CheckAgainst(Stamp now) {
    Stamp* snapshot = SnapshotOf(*step_);
    if (snapshot != nullptr &&
        (*snapshot == mvcc::kEndOfTime || std::holds_alternative<mvcc::ScanLocks>(*step_))) {
      *snapshot = std::min(*snapshot, now);
    }
    const Stamp latest = LatestOf(*step_);
    // A least commit is one above a timestamp.
    if (latest <= (snapshot != nullptr ? now : mvcc::After(now))) {
      Send();
      return;
    }
    Fail(absl::InvalidArgumentError(absl::StrCat("timestamp ", latest.bits(),
                                                 " is ahead of the cluster's, ", now.bits(),
                                                 "; use only timestamps that the cluster gives")));
  }

  void Send() {
    mark_ = waits_.Mark();
    request_ = {.commands = {kv::Versioned{step_}}, .guards = guards_};
    links_.keys.Submit({&request_, 1}, [self = shared_from_this()](size_t) { self->OnAnswered(); });
  }

  void Fail(const absl::Status& cause) {
    if (may_have_acted_ && !absl::IsUnknown(cause)) {
      done_(absl::UnknownError(absl::StrCat(
          "the write may or may not be kept, and trying again has failed: ", cause.message())));
    } else if (kv::IsMisrouted(cause)) {
      done_(kv::Leaderless("the region has split; look the keys up again"));
    } else {
      done_(cause);
    }
  }

  void OnAnswered() {
    const absl::Status status = request_.status;
    if (!status.ok()) {
      may_have_acted_ |= absl::IsUnknown(status) && !mvcc::IsReadOnly(*step_);
      absl::IsUnknown(status) && ++unknowns_ <= kMaxRepeats ? Send() : Fail(status);
      return;
    }
    reply_ = {std::move(*request_.results.front().answer)};
    if (reply_.unvouched_gate != 0) {
      Vouch();
      return;
    }
    if (may_have_acted_ && mvcc::Decides(*step_) && !reply_.faults.empty() &&
        reply_.faults.front().kind == Fault::Kind::kLocked) {
      // An earlier copy may still be on its way, and find the lock gone.
      Fail(absl::AbortedError("a key is locked"));
      return;
    }
    if (WaitForLock()) return;
    if (reply_.faults.empty()) TellWaits();

    std::vector<std::string>* keys = KeysToGoOf(*step_);
    if (keys != nullptr && reply_.faults.empty() && reply_.keys_done < keys->size()) {
      keys->erase(keys->begin(), keys->begin() + static_cast<ptrdiff_t>(reply_.keys_done));
      may_have_acted_ = true;
      Send();
      return;
    }
    done_(std::move(reply_));
  }

  void Vouch() {
    if (++vouchers_ > kMaxRepeats) {
      Fail(kv::Leaderless("the region keeps changing its leader; try again"));
      return;
    }
    WithTimestamp([this](Stamp now) {
      std::get<mvcc::Prewrite>(*step_).voucher = {reply_.unvouched_gate, now};
      Send();
    });
  }

  // Its key and its holder, which is unset unless the lock is worth waiting for.
  std::pair<std::string, Stamp> LockInTheWay() const {
    if (std::holds_alternative<mvcc::Read>(*step_)) {
      for (const mvcc::Row& row : reply_.rows) {
        if (row.lock) return {row.key, row.lock->start};
      }
    }
    if (reply_.faults.empty() || reply_.faults.front().kind != Fault::Kind::kLocked) return {};
    const Fault& met = reply_.faults.front();
    // A prewrite waits only for an older transaction, so that no two wait for each other.
    const bool would_cross =
        std::holds_alternative<mvcc::Prewrite>(*step_) && met.lock.start > mvcc::StartOf(*step_);
    return {met.key, would_cross ? Stamp() : met.lock.start};
  }

  // False if the reply stands as it is.
  bool WaitForLock() {
    const auto [key, holder] = LockInTheWay();
    if (holder == Stamp()) return false;
    const bool wants_lock = std::holds_alternative<mvcc::Acquire>(*step_);
    if (links_.clock.Elapsed() >= wait_until_ || ++wakings_ > kMaxWakings) return false;
    Waits::Waiter waiter{mvcc::StartOf(*step_), wants_lock, wait_until_,
                         [self = shared_from_this()](std::vector<Wait> deadlock) {
                           deadlock.empty() ? self->Wake() : self->GiveWay(std::move(deadlock));
                         }};
    return waits_.Add(key, holder, mark_, waiter);
  }

  void Wake() {
    const auto* acquire = std::get_if<mvcc::Acquire>(step_.get());
    if (acquire == nullptr || acquire->despite_conflict) {
      Send();
      return;
    }
    reply_.lock_was_released = links_.clock.Elapsed() < wait_until_;
    done_(std::move(reply_));
  }

  void GiveWay(std::vector<Wait> deadlock) {
    reply_.faults.front().kind = Fault::Kind::kDeadlock;
    reply_.deadlock = std::move(deadlock);
    done_(std::move(reply_));
  }

  // It may be wrong about a key, which costs a waiter one try.
  void TellWaits() {
    const bool locks = std::holds_alternative<mvcc::Acquire>(*step_) ||
                       std::holds_alternative<mvcc::Prewrite>(*step_);
    const bool releases = KeysToGoOf(*step_) != nullptr ||
                          (reply_.fate != Fate::kOpen && reply_.fate != Fate::kPushed);
    if (!locks && !releases) return;
    mvcc::AllKeys(*step_, [&](std::string_view key) {
      releases ? waits_.OnReleased(key) : waits_.OnTaken(key, mvcc::StartOf(*step_));
      return true;
    });
  }

  const Links& links_;
  Waits& waits_;
  const std::shared_ptr<mvcc::Command> step_;
  const std::vector<kv::Guard> guards_;
  const Waits::Elapsed wait_until_;
  Replied done_;
  kv::Request request_;
  Reply reply_;
  uint64_t mark_ = 0;
  int unknowns_ = 0;
  int vouchers_ = 0;
  int wakings_ = 0;
  bool may_have_acted_ = false;
};

// Gives `start` a function to call with its result, and waits for that.
template <typename Result>
Result Await(const Links& links, const auto& start) {
  Result result;
  absl::Notification given;
  start([&](Result outcome) {
    result = std::move(outcome);
    given.Notify();
  });
  links.await(given);
  return result;
}

}  // namespace

void Courier::Send(mvcc::Command step, Terms terms, Replied done) {
  const KeyRange* range = mvcc::RangeOf(step);
  if (range != nullptr ? range->empty() : mvcc::FirstKey(step).empty()) {
    done(Reply());
    return;
  }
  std::make_shared<Errand>(*this, std::move(step), std::move(terms), std::move(done))->Begin();
}

absl::StatusOr<Reply> Courier::Call(mvcc::Command step) {
  return Await<absl::StatusOr<Reply>>(links_, [&](auto done) { Send(std::move(step), {}, done); });
}

absl::StatusOr<kv::Result> Courier::Call(kv::Request request) {
  Await<size_t>(links_, [&](auto done) { links_.keys.Submit({&request, 1}, done); });
  ABSL_RETURN_IF_ERROR(request.status);
  return std::move(request.results.front());
}

absl::StatusOr<Stamp> Courier::TakeTimestamp() {
  return Await<absl::StatusOr<Stamp>>(links_, links_.take_timestamp);
}

absl::StatusOr<bool> Courier::Swap(kv::Key key, const kv::Result& seen, std::string value) {
  kv::Put put{.key = std::move(key),
              .value = std::move(value),
              .when = seen.found ? kv::When::kEqual : kv::When::kAbsent,
              .expected = seen.value};
  // Raising the floor is what syncs it.
  ABSL_ASSIGN_OR_RETURN(const kv::Result swap, Call({{std::move(put), kv::RaiseFloor()}}));
  return swap.applied;
}

}  // namespace ebbkv::txn
