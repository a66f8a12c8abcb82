#include "cluster/leader.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "absl/log/check.h"
#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "cluster/changes.h"
#include "cluster/deadline_spans.h"
#include "cluster/entry.h"
#include "kv/lanes.h"

namespace ebbkv::cluster {
namespace {

// A peer this near to the end of the log will be there within a round or two.
constexpr raft::Index kMaxLagEntries = 8;

}  // namespace

bool Leader::CanBegin(const raft::Group::Status& status, const StateMachine& machine) {
  return status.leads && !status.hands_over && machine.applied() == status.last &&
         !IsFrozen(machine.shape());
}

Leader::Leader(Context& context, Home& home, raft::Group& group, const StateMachine& machine)
    : context_(context),
      home_(home),
      group_(group),
      machine_(machine),
      term_(group.status().term),
      version_(machine.region().version()),
      tenure_(std::make_shared<Tenure>(context, machine.region(), machine.floor(),
                                       machine.held_at(),
                                       [&home, id = machine.region().id()] { home.Touch(id); })) {}

Leader::~Leader() {
  const RegionId id = machine_.region().id();
  tenure_->End();
  if (flight_) {
    flight_->done(absl::UnknownError(absl::StrCat(
        "region ", id, " lost its leader, so the write may or may not be kept; read to find out")));
  }
  if (order_) order_->second(NotServedHere(id));
  if (reads_) std::ranges::move(reads_->waiting, std::back_inserter(next_reads_));
  for (Finished& read : next_reads_) read(NotServedHere(id));
}

bool Leader::Settle() {
  const raft::Group::Status status = group_.status();
  // In a later term, another leader's entry may have taken the place of ours.
  if (!status.leads || status.term != term_) return false;
  tenure_->RaiseFloor(machine_.floor());
  if (flight_ && flight_->index <= machine_.applied()) {
    std::exchange(flight_, {})->done(absl::OkStatus());
  }
  if (status.hands_over || machine_.region().version() != version_ || IsFrozen(machine_.shape())) {
    return false;
  }

  if (reads_ && reads_->index && *reads_->index <= machine_.applied()) {
    std::optional<Reads> confirmed = std::exchange(reads_, {});
    for (Finished& read : confirmed->waiting) read(absl::OkStatus());
  }
  return true;
}

void Leader::OnConfirmed(const raft::Output::Confirmation& confirmation) {
  if (reads_ && reads_->id == confirmation.id) reads_->index = confirmation.index;
}

void Leader::Proceed() {
  tenure_->Patrol();
  if (!flight_ && order_) {
    auto [order, done] = *std::exchange(order_, {});
    Obey(order, std::move(done));
    if (group_.status().hands_over) return;
  }
  if (Tenure::Proposer* proposer = flight_ ? nullptr : tenure_->TakeTurn()) {
    Finished settle = [proposer](const absl::Status& outcome) { proposer->Settle(outcome); };
    if (auto entry = proposer->Propose()) {
      Propose(Pack(*std::move(entry)), std::move(settle));
    } else {
      // With no effects it was a read.
      next_reads_.push_back(std::move(settle));
    }
  }
  if (!flight_ && FloorIsDue()) Propose(EmptyEntry(), [](const absl::Status&) {});

  std::ranges::move(tenure_->TakeReads(), std::back_inserter(next_reads_));
  if (!reads_ && !next_reads_.empty()) {
    reads_ = Reads{group_.ReadIndex(), std::nullopt, std::exchange(next_reads_, {})};
  }
}

void Leader::Propose(const pb::Entry& entry, Finished done) {
  // The other half of a split cannot elect a leader until the followers have it.
  group_.AnnounceCommits(/*at_once=*/entry.has_change());
  CHECK(group_.Propose(Serialize(entry), NodeOf(entry.change()).has_value()));
  flight_ = Flight{group_.status().last, std::move(done)};
}

pb::Entry Leader::EmptyEntry() const { return Pack({machine_.floor().Next(context_.time.Now())}); }

bool Leader::FloorIsDue() const {
  const Deadline first = FirstDeadline(machine_.record().progress());
  if (!first) return false;
  // The reclaimer turns to a record once it has been dead for twice this.
  const Time now = context_.time.Now();
  return *first <= now && now - machine_.floor().time() >= context_.options.reclaim.after / 4;
}

bool Leader::idle() const {
  return !order_ && !flight_ && !reads_ && next_reads_.empty() && !tenure_->has_work() &&
         !tenure_->has_locks();
}

void Leader::Give(Order order, Finished done) {
  if (order_) {
    done(absl::AbortedError(absl::StrCat("region ", machine_.region().id(),
                                         " is busy with another change; try again")));
  } else {
    order_.emplace(std::move(order), std::move(done));
  }
}

void Leader::Obey(const Order& order, Finished done) {
  if (const auto* transfer = std::get_if<TransferTo>(&order)) {
    const pb::Peer* peer = PeerOn(machine_.region(), transfer->node);
    const absl::Status status =
        peer != nullptr && !peer->learner()
            ? CheckCaughtUp(*peer)
            : absl::InvalidArgumentError(absl::StrCat("region ", machine_.region().id(),
                                                      " has no vote on node ", transfer->node,
                                                      "; choose one of its voters"));
    if (status.ok()) group_.Transfer(peer->id());
    done(status);
    return;
  }
  pb::Entry entry = EmptyEntry();
  *entry.mutable_change() = std::get<pb::Change>(order);
  absl::Status status = CheckChange(machine_.shape(), entry.change());
  if (status.ok()) status = CheckPeers(entry.change());
  if (status.ok() && entry.change().has_split()) status = BequeathTerms(entry);
  if (status.ok()) {
    Propose(entry, std::move(done));
  } else {
    done(status);
  }
}

// So that the other half of a split serves feeds from its first entry on.
absl::Status Leader::BequeathTerms(pb::Entry& split) const {
  const std::string head = kv::HeadAt(machine_.region().start());
  const std::string_view key = head;
  return context_.store.Read({&key, 1}, [&](size_t, const storage::Record& terms) {
    pb::Entry::Effect& put = *split.add_effects();
    put.set_key(kv::HeadAt(split.change().split().key()));
    put.set_value(terms.value);
  });
}

absl::Status Leader::CheckCaughtUp(const pb::Peer& peer) const {
  const raft::Index matched = group_.Matched(peer.id());
  if (context_.neighbors.IsUp(peer.node()) && matched > 0 &&
      matched + kMaxLagEntries >= machine_.applied()) {
    return absl::OkStatus();
  }
  return absl::UnavailableError(absl::StrCat("node ", peer.node(), " is down, or behind in region ",
                                             machine_.region().id(),
                                             "; try again when it has caught up"));
}

// What CheckChange() cannot know.
absl::Status Leader::CheckPeers(const pb::Change& change) const {
  const pb::Region& region = machine_.region();
  if (const RegionId id = change.split().new_region();
      change.has_split() && (home_.Hosts(id) || context_.catalog.Grave(id, 0) != nullptr)) {
    return absl::InvalidArgumentError(
        absl::StrCat("there has been a region ", id, " before; split with a new id"));
  }
  if (change.has_promote()) ABSL_RETURN_IF_ERROR(CheckCaughtUp(*PeerOn(region, change.promote())));
  if (!change.has_demote()) return absl::OkStatus();
  if (change.demote() == context_.node) {
    return absl::InvalidArgumentError(absl::StrCat("node ", context_.node, " leads region ",
                                                   region.id(), "; transfer that first"));
  }
  int margin = 0;
  for (const pb::Peer& peer : region.peers()) {
    if (!peer.learner() && peer.node() != change.demote()) {
      margin += CheckCaughtUp(peer).ok() ? 1 : -1;
    }
  }
  if (margin > 0) return absl::OkStatus();
  return absl::UnavailableError(
      absl::StrCat("without node ", change.demote(), ", region ", region.id(),
                   " would lose its majority; bring its other nodes back, or replace them first"));
}

}  // namespace ebbkv::cluster
