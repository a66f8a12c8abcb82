#include "cluster/tenure.h"

#include <algorithm>
#include <utility>

#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"

namespace ebbkv::cluster {
namespace {

constexpr Millis kPatrolPeriod{200};

// All that it evaluates now is refused, so it has no entry.
void TurnDown(kv::Log::Proposer& proposer) {
  proposer.Propose();
  proposer.Settle(absl::OkStatus());
}

void Fail(std::span<kv::Request> requests, const absl::Status& status) {
  for (kv::Request& request : requests) {
    request.status = status;
    request.results.clear();
  }
}

}  // namespace

absl::Status NotServedHere(RegionId region) {
  return absl::FailedPreconditionError(absl::StrCat(
      "region ", region, " has another leader or other bounds; look the key up, and try again"));
}

Tenure::Tenure(Context& context, const pb::Region& region, Stamp floor, std::optional<Time> held_at,
               std::function<void()> wake)
    : context_(context),
      id_(region.id()),
      ranges_(ServedRanges(region)),
      wake_(std::move(wake)),
      floor_(floor),
      // Reads have threads of their own here, while the log's thread is that of every region.
      region_(context.store, context.time, *this, context.scan_threads, SIZE_MAX),
      loaded_(Load(region, held_at)) {}

absl::Status Tenure::Load(const pb::Region& region, std::optional<Time> held_at) {
  if (id_ == kPlacementRegion) return absl::OkStatus();
  ABSL_RETURN_IF_ERROR(region_.locks().Load(context_.store, ranges_, context_.time.Now()));
  return region_.chronicle().Load(context_.store, {region.start(), region.end()}, held_at);
}

absl::Status Tenure::Admit(const kv::Request& request) const {
  return !ended_ && Covers(request) ? loaded_ : NotServedHere(id_);
}

void Tenure::Submit(std::span<kv::Request> batch, kv::Done done) {
  kv::Done kept = [self = shared_from_this(), done = std::move(done)](size_t answered) mutable {
    done(answered);
  };
  load_.Count(batch);
  const size_t reads = kv::Region::CountPlainReads(batch);
  if (reads == 0) {
    region_.Submit(batch, std::move(kept));
    return;
  }
  Confirm([this, batch = batch.first(reads),
           done = std::move(kept)](const absl::Status& status) mutable {
    if (status.ok()) {
      context_.readers.Run(
          [this, batch, done = std::move(done)]() mutable { Read(batch, std::move(done)); });
    } else {
      Fail(batch, status);
      done(batch.size());
    }
  });
}

void Tenure::Read(std::span<kv::Request> reads, kv::Done done) {
  const auto refused =
      std::ranges::find_if(reads, [&](const kv::Request& read) { return !Admit(read).ok(); });
  if (refused == reads.begin()) {
    Fail(reads.first(1), Admit(reads.front()));
    done(1);
    return;
  }
  region_.Submit({reads.begin(), refused},
                 [this, reads, done = std::move(done)](size_t answered) mutable {
                   // The data may have gone during the read. This also hides an unknown outcome,
                   // which does not matter for an entry that only raises the floor.
                   if (ended_) Fail(reads.first(answered), NotServedHere(id_));
                   done(answered);
                 });
}

// The request that is waiting, here and below, keeps the tenure alive.
void Tenure::Confirm(Finished next) {
  context_.loop.Run([this, next = std::move(next)]() mutable {
    if (ended_) {
      next(NotServedHere(id_));
    } else {
      reads_.push_back(std::move(next));
      wake_();
    }
  });
}

void Tenure::RequestTurn(Proposer& proposer) {
  context_.loop.Run([this, &proposer] {
    if (ended_) {
      TurnDown(proposer);
    } else {
      turn_ = &proposer;
      wake_();
    }
  });
}

void Tenure::Patrol() {
  if (!has_locks()) return;
  const Time now = context_.time.Now();
  if (now < next_patrol_) return;
  next_patrol_ = now + kPatrolPeriod;
  for (kv::Leftover& leftover : region_.locks().Leftovers(now)) {
    context_.resolve(std::move(leftover));
  }
  region_.ReviewParked();
}

void Tenure::End() {
  ended_ = true;
  region_.CancelScans();
  region_.ReviewParked();
  for (Finished& read : TakeReads()) read(NotServedHere(id_));
  if (Proposer* proposer = TakeTurn()) TurnDown(*proposer);
}

}  // namespace ebbkv::cluster
