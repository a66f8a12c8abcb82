#include "raft/group.h"

#include <algorithm>
#include <random>
#include <utility>

#include "absl/log/check.h"
#include "ebbkv/options.h"

namespace ebbkv::raft {
namespace binding {

struct Host {
  Log& log;
  Members first_members;
  std::string loaded;
  Output* output = nullptr;  // During a round.
  bool canvassed = false;
};

VoteView ebbkv_host_vote(Host* host) {
  const HardState& state = host->log.state();
  return {state.term, state.vote, state.commit};
}

Ids ebbkv_host_members(Host* host, bool voters) {
  const auto& ids = voters ? host->first_members.voters : host->first_members.learners;
  return {ids.data(), ids.size()};
}

uint64_t ebbkv_host_base(Host* host) { return host->log.base(); }
uint64_t ebbkv_host_last(Host* host) { return host->log.last(); }
uint64_t ebbkv_host_term(Host* host, uint64_t index) { return host->log.TermAt(index); }

EntryView ebbkv_host_entry(Host* host, uint64_t index, bool with_data) {
  EntryView entry{index, host->log.TermAt(index), host->log.ChangesMembersAt(index), {}};
  if (with_data) {
    auto data = host->log.DataAt(index);
    // raft-rs would panic on any error, without the cause.
    CHECK_OK(data.status());
    host->loaded = *std::move(data);
    entry.data = {host->loaded.data(), host->loaded.size()};
  }
  return entry;
}

void ebbkv_host_append(Host* host, const EntryView* entry) {
  host->log.Append(entry->index, entry->term, entry->changes_members,
                   {entry->data.data, entry->data.size});
}

void ebbkv_host_save(Host* host, const VoteView* vote) {
  host->log.Save({vote->term, vote->vote, vote->commit});
}

void ebbkv_host_send(Host* host, uint64_t to, uint8_t kind, Bytes message) {
  host->output->messages.push_back({to, Message::Kind{kind}, {message.data, message.size}});
  host->canvassed |= Message::Kind{kind} == Message::Kind::kCanvass;
}

void ebbkv_host_confirm(Host* host, uint64_t id, uint64_t index) {
  host->output->confirmations.push_back({id, index});
}

}  // namespace binding

namespace {

// A follower that is catching up has their product on its way, and one larger entry. While it
// answers only heartbeats, each tick, and each read that waits for it, adds one message.
constexpr uint64_t kMaxMessageBytes = kMiB;
constexpr size_t kMaxMessagesInFlight = 16;

}  // namespace

Group::Group(PeerId self, Members members, Log& log, Index applied, uint64_t seed)
    : host_(std::make_unique<binding::Host>(log, std::move(members))), seed_(seed) {
  const binding::Settings settings{
      self, applied, kElectionTicks, kHeartbeatTicks, kMaxMessageBytes, kMaxMessagesInFlight};
  node_ = ebbkv_raft_new(host_.get(), &settings);
  DrawElectionTicks();
}

Group::~Group() { ebbkv_raft_delete(node_); }

// raft-rs would draw from a generator that cannot be seeded.
void Group::DrawElectionTicks() {
  std::seed_seq mixer{seed_, seed_ >> 32, ++draws_};
  uint32_t bits = 0;
  mixer.generate(&bits, &bits + 1);
  election_ticks_ = kElectionTicks + static_cast<int>(bits % kElectionTicks);
}

void Group::Tick() { ebbkv_raft_tick(node_, election_ticks_); }
void Group::Step(std::string_view message) {
  ebbkv_raft_step(node_, {message.data(), message.size()});
}
void Group::Campaign() { ebbkv_raft_campaign(node_); }

bool Group::Propose(std::string_view data, bool changes_members) {
  return ebbkv_raft_propose(node_, {data.data(), data.size()}, changes_members);
}

void Group::AnnounceCommits(bool at_once) { ebbkv_raft_announce_commits(node_, at_once); }

uint64_t Group::ReadIndex() {
  ebbkv_raft_read_index(node_, ++reads_);
  return reads_;
}

void Group::Transfer(PeerId to) { ebbkv_raft_transfer(node_, to); }
void Group::ReportSnapshot(PeerId peer, Index installed) {
  ebbkv_raft_report_snapshot(node_, peer, installed);
}
void Group::SetRole(PeerId peer, Role role) {
  ebbkv_raft_set_role(node_, peer, std::to_underlying(role));
}
void Group::Applied(Index index) { ebbkv_raft_applied(node_, index); }

bool Group::BeginRound(Output& output) {
  host_->output = &output;
  return ebbkv_raft_begin_round(node_);
}

void Group::EndRound(Output& output) {
  host_->output = &output;
  ebbkv_raft_end_round(node_);
  std::string().swap(host_->loaded);
  if (std::exchange(host_->canvassed, false)) DrawElectionTicks();
}

Group::Status Group::status() const { return ebbkv_raft_status(node_); }

Index Group::Matched(PeerId peer) const { return ebbkv_raft_matched(node_, peer); }

}  // namespace ebbkv::raft
