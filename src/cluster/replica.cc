#include "cluster/replica.h"

#include <algorithm>
#include <utility>

#include "absl/status/status_macros.h"
#include "cluster/merging.h"

namespace ebbkv::cluster {
namespace {

using raft::Message;

// Longer than a heartbeat takes to go round, so that all have heard of the last commit.
constexpr int kTicksBeforeSleep = 2 * raft::kHeartbeatTicks;
// The other halves of a split appear one by one, and a vote that is asked too early is lost.
constexpr int kEagerTicks = 4;
constexpr size_t kMaxStrangers = 64;
// Under load, the slower follower is often some rounds behind.
constexpr raft::Index kNearEntries = 256;

raft::Log& CaughtUpLog(Context& context, const pb::Progress& progress) {
  raft::Log& log = context.logs->Get(progress.region());
  log.CatchUpTo(progress.index(), progress.term());
  return log;
}

raft::Members MembersOf(const pb::Region& region) {
  raft::Members members;
  for (const pb::Peer& peer : region.peers()) {
    (peer.learner() ? members.learners : members.voters).push_back(peer.id());
  }
  return members;
}

void Ignore(const absl::Status&) {}

}  // namespace

Replica::Replica(Context& context, Home& home, pb::Record record, bool campaign)
    : context_(context),
      home_(home),
      log_(CaughtUpLog(context, record.progress())),
      peer_(PeerOn(record.shape().region(), context.node)->id()),
      machine_(context, home, log_, std::move(record)),
      group_(peer_, MembersOf(region()), log_, machine_.applied(), context.random()),
      ticks_(context.random() >> 1),
      eager_ticks_(campaign ? kEagerTicks : 0) {
  if (campaign || MembersOf(region()).voters == std::vector{peer_}) group_.Campaign();
  UpdateListing();
  home_.Touch(region().id());
}

Replica::~Replica() {
  context_.directory.Remove(region());
  leader_.reset();
}

void Replica::Tick() {
  ++ticks_;
  const auto every = [&](Millis period) {
    return ticks_ % std::max<uint64_t>(period / kTick, 1) == 0;
  };
  // A replica that was removed, or merged away, while it was cut off has to find out by itself.
  const bool lost = !asleep_ && listing_.leader == 0;
  if (listing_.leader != context_.node &&
      every(std::min<Millis>(context_.options.reclaim.after / 4,
                             std::chrono::seconds(lost ? 1 : 60)))) {
    TellPeers([](pb::Envelope& envelope) { envelope.mutable_probe(); });
  }
  if (asleep_ && leader_ != nullptr && leader_->FloorIsDue()) Wake();
  if (!asleep_) TickAwake();
}

void Replica::TickAwake() {
  home_.Touch(region().id());
  group_.Tick();
  const raft::Group::Status status = group_.status();
  eager_ticks_ = std::max(eager_ticks_ - 1, 0);
  if (eager_ticks_ > 0 && status.leader == 0 && status.term == log_.TermAt(log_.base())) {
    group_.Campaign();
  }
  if (machine_.blocked() && ticks_ % raft::kElectionTicks == 0) {
    TellPeers([&](pb::Envelope& envelope) { envelope.set_want_snapshot(machine_.applied() + 1); });
  }
  idle_ticks_ = CanSleep() ? idle_ticks_ + 1 : 0;
  sleepy_ = idle_ticks_ > kTicksBeforeSleep;
}

bool Replica::CanSleep() const {
  if (leader_ == nullptr || !leader_->idle() || machine_.shape().has_expecting()) return false;
  int margin = 0;
  for (const pb::Peer& peer : region().peers()) {
    const bool up = context_.neighbors.IsUp(peer.node());
    if (up && group_.Matched(peer.id()) < machine_.applied()) return false;
    if (!peer.learner()) margin += up ? 1 : -1;
  }
  return margin > 0;
}

void Replica::StayAwake() {
  asleep_ = sleepy_ = false;
  idle_ticks_ = 0;
}

void Replica::Wake() {
  StayAwake();
  home_.Touch(region().id());
}

void Replica::OnNewsOf(NodeId node, int silent_ticks) {
  if (!asleep_ || PeerOn(region(), node) == nullptr) return;
  if (listing_.leader == node) {
    Wake();
    for (; silent_ticks > 0; --silent_ticks) group_.Tick();
  } else if (leader_ != nullptr && silent_ticks == 0) {
    Wake();
  }
}

void Replica::Receive(const Link& link, const pb::Envelope& envelope) {
  if (PeerWithId(region(), link.theirs) == nullptr) {
    if (strangers_.size() == kMaxStrangers) strangers_.clear();
    strangers_[link.theirs] = link.node;
  }
  home_.Touch(region().id());
  if (envelope.has_raft()) {
    Wake();
    group_.Step(envelope.raft());
  } else if (envelope.has_raft_reply()) {
    group_.Step(envelope.raft_reply());
  } else if (envelope.has_sleep()) {
    const raft::Group::Status status = group_.status();
    asleep_ = context_.neighbors.IsUp(link.node) && status.leader == link.theirs &&
              status.term == envelope.sleep().term() && status.last == envelope.sleep().index() &&
              status.last == machine_.applied();
  } else if (envelope.has_want_snapshot()) {
    if (machine_.applied() >= envelope.want_snapshot()) home_.SendSnapshot(link);
  } else if (envelope.has_freeze()) {
    pb::Change change;
    *change.mutable_freeze() = envelope.freeze();
    Give(std::move(change), Ignore);
  }
}

void Replica::Give(Order order, Finished done) {
  if (leader_ == nullptr) {
    done(NotServedHere(region().id()));
    return;
  }
  home_.Touch(region().id());
  leader_->Give(std::move(order), std::move(done));
}

void Replica::ReportSnapshot(PeerId peer, raft::Index installed) {
  group_.ReportSnapshot(peer, installed);
  // The peer has yet to ingest it, and will then need the entries that follow.
  if (installed != 0) cut_mark_ = std::min(cut_mark_, installed);
  home_.Touch(region().id());
}

absl::Status Replica::Work() {
  // Before the entries of another leader, which may take the data away.
  if (leader_ != nullptr && !group_.status().leads) Resign();
  if (group_.status().leader == 0) StayAwake();
  ABSL_RETURN_IF_ERROR(machine_.CatchUp(group_));
  if (removed()) return absl::OkStatus();
  if (CanApply()) home_.Touch(region().id());
  if (leader_ != nullptr && !leader_->Settle()) Resign();
  // Placement has no deadlines, and is needed to remove the members whose clocks are missed.
  const bool has_time = context_.neighbors.knows_time() || region().id() == kPlacementRegion;
  if (leader_ == nullptr && has_time && Leader::CanBegin(group_.status(), machine_)) {
    leader_ = std::make_unique<Leader>(context_, home_, group_, machine_);
  }
  if (leader_ != nullptr) {
    if (machine_.shape().has_expecting()) DriveMerge();
    leader_->Proceed();
    if (!leader_->idle() || (asleep_ && !CanSleep())) StayAwake();
  }
  UpdateListing();
  return absl::OkStatus();
}

void Replica::Resign() {
  leader_.reset();
  StayAwake();
}

void Replica::DriveMerge() {
  const pb::Region& expected = machine_.shape().expecting();
  const MergeStep step = NextMergeStep(machine_.shape(), context_, home_);
  if (step != MergeStep::kAskToFreeze) {
    pb::Change change;
    step == MergeStep::kAbsorb ? change.mutable_absorb() : change.mutable_release();
    leader_->Give(std::move(change), Ignore);
  } else if (std::exchange(asked_at_, ticks_) != ticks_) {
    pb::Freeze freeze;
    *freeze.mutable_expected() = expected;
    freeze.set_left_version(region().version());
    const PeerId ours = PeerOn(expected, context_.node)->id();
    for (const pb::Peer& peer : expected.peers()) {
      *context_.outbox.Add({expected.id(), ours, peer.id(), peer.node()}).mutable_freeze() = freeze;
    }
  }
}

bool Replica::BeginRound() {
  const bool has_round = group_.BeginRound(output_);
  SendMessages();
  // After the last heartbeat, which would wake the followers again.
  if (std::exchange(sleepy_, false) && CanSleep()) {
    asleep_ = true;
    TellPeers([&](pb::Envelope& envelope) {
      envelope.mutable_sleep()->set_term(machine_.record().progress().term());
      envelope.mutable_sleep()->set_index(machine_.applied());
    });
  }
  return has_round;
}

void Replica::EndRound() {
  group_.EndRound(output_);
  SendMessages();
  const bool confirmed = !output_.confirmations.empty();
  for (const auto& confirmation : std::exchange(output_.confirmations, {})) {
    if (leader_ != nullptr) leader_->OnConfirmed(confirmation);
  }
  for (const PeerId peer : std::exchange(behind_the_log_, {})) {
    home_.SendSnapshot({region().id(), peer_, peer, NodeOfPeer(peer)});
  }
  if (confirmed || CanApply() || (leader_ != nullptr && group_.status().hands_over)) {
    home_.Touch(region().id());
  }
}

bool Replica::CanApply() const {
  return group_.status().appliable > machine_.applied() && !machine_.blocked() &&
         !machine_.ingesting();
}

void Replica::SendMessages() {
  for (Message& message : output_.messages) {
    const NodeId node = NodeOfPeer(message.to);
    if (node == 0) continue;
    if (message.kind == Message::Kind::kNeedsSnapshot) {
      behind_the_log_.push_back(message.to);
      continue;
    }
    pb::Envelope& envelope = context_.outbox.Add({region().id(), peer_, message.to, node});
    *(message.kind == Message::Kind::kReply ? envelope.mutable_raft_reply()
                                            : envelope.mutable_raft()) = std::move(message.bytes);
  }
  output_.messages.clear();
}

void Replica::TellPeers(absl::FunctionRef<void(pb::Envelope&)> fill) {
  for (const pb::Peer& peer : region().peers()) {
    if (peer.id() != peer_) fill(context_.outbox.Add(LinkTo(peer)));
  }
}

NodeId Replica::NodeOfPeer(PeerId peer) const {
  if (const pb::Peer* listed = PeerWithId(region(), peer)) return listed->node();
  const auto stranger = strangers_.find(peer);
  return stranger == strangers_.end() ? 0 : stranger->second;
}

void Replica::UpdateListing() {
  const NodeId leader = NodeOfPeer(group_.status().leader);
  const Tenure* tenure = leader_ == nullptr ? nullptr : leader_->tenure().get();
  if (listing_.region != nullptr && SameEpoch(*listing_.region, region()) &&
      listing_.leader == leader && listing_.tenure.get() == tenure) {
    return;
  }
  listing_ = {std::make_shared<pb::Region>(region()), leader,
              leader_ == nullptr ? nullptr : leader_->tenure()};
  context_.directory.List(listing_, group_.status().term);
}

std::optional<Led> Replica::Describe() const {
  if (leader_ == nullptr) return std::nullopt;
  Led led{listing_.region, listing_.tenure, group_.status().term, machine_.shape().has_expecting()};
  const raft::Index enough = machine_.applied() - std::min(machine_.applied() - 1, kNearEntries);
  for (const pb::Peer& peer : region().peers()) {
    const bool near = group_.Matched(peer.id()) >= std::max(enough, log_.base());
    if (peer.id() != peer_ && !near) led.lagging.push_back(peer.node());
  }
  return led;
}

void Replica::CutLog(raft::Index limit) {
  log_.Cut(std::min(std::exchange(cut_mark_, machine_.applied()), limit));
}

bool Replica::CanReach(const pb::Progress& progress) const {
  return progress.index() <= machine_.applied() ||
         (log_.Holds(progress.index(), progress.term()) && !machine_.blocked());
}

}  // namespace ebbkv::cluster
