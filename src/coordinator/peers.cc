#include "coordinator/peers.h"

#include <algorithm>
#include <atomic>
#include <future>
#include <utility>

#include "absl/random/random.h"
#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "coordinator/wire.h"

namespace ebbkv::coordinator {
namespace {

constexpr int64_t kMaxWaitingBytes = 128 * kMiB;
// After a second of silence its regions have other leaders. It is counted in ticks, or a node that
// had itself been paused would give up on answers that it has yet to read.
constexpr int kMaxTicksDown = 6;
constexpr std::chrono::seconds kPauseAfterRefusal{1};

bool IsRefusal(const absl::Status& status) {
  return absl::IsFailedPrecondition(status) || absl::IsPermissionDenied(status) ||
         absl::IsUnimplemented(status);
}

}  // namespace

// One stream to one node, and the calls that wait on it.
class Peers::Line final : public Wire {
 public:
  Line(Peers& peers, NodeId node, bool for_calls, rpc::Stream& stream)
      : Wire(stream, kMaxWaitingBytes), peers_(peers), node_(node), for_calls_(for_calls) {}

  void Start() override {
    Wire::Start();
    pb::Frame::Hello hello = peers_.office_.HelloTo(node_);
    Send(0, [&](pb::Frame& frame) { *frame.mutable_hello() = std::move(hello); });
  }

  // The node has accepted it. It may have ended since.
  bool greeted() const { return greeted_; }
  bool ended() const { return ended_; }

  // False, with `respond` untouched, if it cannot be sent.
  bool Ask(pb::Call& call, Respond& respond) {
    return Send(static_cast<int64_t>(call.ByteSizeLong()), [&](pb::Frame& frame) {
      const absl::MutexLock lock(mutex_);
      call.set_id(++last_id_);
      waiting_.emplace(last_id_, std::move(respond));
      *frame.add_calls() = std::move(call);
    });
  }

  // Closes it if calls wait for a node that has stayed down.
  void Tick() {
    ticks_down_ = peers_.members_.IsUp(node_) ? 0 : std::min(ticks_down_ + 1, kMaxTicksDown);
    if (ticks_down_ == kMaxTicksDown && has_calls()) Close();
  }

 private:
  bool has_calls() const {
    const absl::MutexLock lock(mutex_);
    return !waiting_.empty();
  }

  absl::Status OnFrame(pb::Frame& frame) override {
    if (!greeted_) {
      ABSL_RETURN_IF_ERROR(peers_.office_.Greet(frame.hello()));
      greeted_ = true;
      if (for_calls_) peers_.members_.SetLinked(node_, true);
    }
    for (pb::Reply& reply : *frame.mutable_replies()) {
      absl::ReleasableMutexLock lock(mutex_);
      auto call = waiting_.extract(reply.id());
      lock.Release();
      if (call) call.mapped()(std::move(reply));
    }
    return absl::OkStatus();
  }

  void OnEnded(const absl::Status& status) override {
    if (for_calls_) peers_.members_.SetLinked(node_, false);
    absl::ReleasableMutexLock lock(mutex_);
    auto unanswered = std::exchange(waiting_, {});
    lock.Release();
    for (auto& [id, respond] : unanswered) {
      respond(ReplyOf(absl::UnknownError(
          absl::StrCat("node ", node_,
                       " did not answer, so the write may or may not be kept; read to find out"))));
    }
    peers_.OnEnded(node_, status);
    ended_ = true;
    peers_.EndWork();
  }

  Peers& peers_;
  const NodeId node_;
  const bool for_calls_;
  std::atomic<bool> greeted_ = false;
  std::atomic<bool> ended_ = false;
  int ticks_down_ = 0;  // Belongs to Tick().

  mutable absl::Mutex mutex_;
  uint64_t last_id_ ABSL_GUARDED_BY(mutex_) = 0;
  absl::flat_hash_map<uint64_t, Respond> waiting_ ABSL_GUARDED_BY(mutex_);
};

bool Peers::BeginWork() {
  const absl::MutexLock lock(mutex_);
  if (!stopped_) ++work_;
  return !stopped_;
}

void Peers::EndWork() {
  const absl::MutexLock lock(mutex_);
  --work_;
}

std::shared_ptr<Peers::Line> Peers::Find(NodeId node, std::shared_ptr<Line> Peer::* lane) const {
  const absl::ReaderMutexLock lock(mutex_);
  const auto peer = peers_.find(node);
  return peer == peers_.end() ? nullptr : peer->second.*lane;
}

void Peers::Tick() {
  const auto addresses = members_.Addresses();
  std::vector<std::shared_ptr<Line>> outdated;
  {
    const absl::MutexLock lock(mutex_);
    for (auto& [node, peer] : peers_) {
      const auto address = addresses.find(node);
      if (address != addresses.end() && address->second == peer.address) continue;
      outdated.insert(outdated.end(), {peer.packets, peer.calls});
      peer.address.clear();
      peer.channel.reset();
    }
  }
  for (const auto& line : outdated) {
    if (line != nullptr) line->Close();
  }
  for (const auto& [node, address] : addresses) {
    Tend(node, address, &Peer::packets);
    Tend(node, address, &Peer::calls);
  }
}

void Peers::Tend(NodeId node, const std::string& address, std::shared_ptr<Line> Peer::* lane) {
  if (const auto line = Find(node, lane); line != nullptr && !line->ended()) {
    line->Tick();
    return;
  }
  absl::ReleasableMutexLock lock(mutex_);
  Peer& peer = peers_[node];
  if (!peer.channel) {
    peer.address = address;
    peer.channel.emplace(address, tls_, rpc::Channel::Use::kBetweenNodes);
    peer.not_before = {};
  }
  if (stopped_ || Steady::now() < peer.not_before) return;
  ++work_;
  const rpc::Channel channel = *peer.channel;
  lock.Release();

  std::shared_ptr<Line> line;
  channel.Open(kTalkPath, [&](rpc::Stream& stream) {
    return line = std::make_shared<Line>(*this, node, lane == &Peer::calls, stream);
  });
  const absl::MutexLock again(mutex_);
  peers_[node].*lane = std::move(line);
}

void Peers::OnEnded(NodeId node, const absl::Status& status) {
  if (!IsRefusal(status)) return;
  absl::ReleasableMutexLock lock(mutex_);
  Peer& peer = peers_[node];
  peer.not_before = Steady::now() + kPauseAfterRefusal;
  const std::string address = peer.address;
  lock.Release();
  office_.OnRefused(node, address, status);
}

void Peers::Stop() {
  std::vector<std::shared_ptr<Line>> lines;
  {
    const absl::MutexLock lock(mutex_);
    stopped_ = true;
    for (const auto& [node, peer] : peers_) lines.insert(lines.end(), {peer.packets, peer.calls});
  }
  for (const auto& line : lines) {
    if (line != nullptr) line->Close();
  }
  const auto is_idle = [this]() ABSL_SHARED_LOCKS_REQUIRED(mutex_) { return work_ == 0; };
  const absl::MutexLock lock(mutex_, absl::Condition(&is_idle));
}

void Peers::Send(NodeId to, pb::Packet packet) {
  const auto line = Find(to, &Peer::packets);
  if (line == nullptr || !line->greeted()) return;
  // Many regions' entries together could be more than a message may hold.
  auto envelopes = std::move(*packet.mutable_envelopes());
  packet.clear_envelopes();
  auto next = envelopes.begin();
  do {
    pb::Packet part = packet;
    int64_t bytes = 0;
    for (; next != envelopes.end() && bytes < kMiB; ++next) {
      bytes += static_cast<int64_t>(next->ByteSizeLong());
      *part.add_envelopes() = std::move(*next);
    }
    line->Send(bytes, [&](pb::Frame& frame) { *frame.add_packets() = std::move(part); });
  } while (next != envelopes.end());
}

void Peers::Ask(NodeId node, pb::Call call, Respond respond) {
  if (!BeginWork()) {
    respond(ReplyOf(Stopping()));
    return;
  }
  Respond counted = [this, respond = std::move(respond)](pb::Reply reply) mutable {
    for (const pb::Sighting& sighting : reply.sightings()) atlas_.Note(sighting);
    std::exchange(respond, nullptr)(std::move(reply));
    EndWork();
  };
  if (node == members_.self()) {
    office_.Answer(std::move(call), nullptr, std::move(counted));
    return;
  }
  const auto line = Find(node, &Peer::calls);
  if (line == nullptr || !line->greeted() || !members_.IsUp(node) || !line->Ask(call, counted)) {
    counted(Elsewhere());
  }
}

pb::Reply Peers::AskAndWait(NodeId node, pb::Call call) {
  std::promise<pb::Reply> promise;
  std::future<pb::Reply> reply = promise.get_future();
  Ask(node, std::move(call), [promise = std::move(promise)](pb::Reply answer) mutable {
    promise.set_value(std::move(answer));
  });
  return reply.get();
}

NodeId Peers::Choose(const cluster::Atlas::Entry* entry, int attempt) const {
  const NodeId listed = entry != nullptr ? entry->sighting.leader() : 0;
  const NodeId leader = listed != members_.self() && members_.IsUp(listed) ? listed : 0;
  // Asking around is for when the atlas is wrong, and helps nothing in an election.
  constexpr int kAskAroundEvery = 8;
  if (listed != 0 && attempt % kAskAroundEvery != 1) return leader;
  std::vector<NodeId> others;
  for (const auto& [node, address] : members_.Addresses()) {
    if (node != leader && members_.IsUp(node)) others.push_back(node);
  }
  if (others.empty()) return leader;
  // The region's own nodes know best, unless it has left them all.
  const auto holds_it = [&](NodeId node) {
    return entry != nullptr && cluster::PeerOn(entry->region(), node) != nullptr;
  };
  absl::InsecureBitGen random;
  const auto strangers = std::ranges::partition(others, holds_it);
  const auto holders = static_cast<size_t>(strangers.begin() - others.begin());
  const bool any = holders == 0 || absl::Bernoulli(random, 0.25);
  return others[absl::Uniform<size_t>(random, 0, any ? others.size() : holders)];
}

void Peers::Release(NodeId node, uint64_t token) {
  if (const auto line = Find(node, &Peer::calls); line != nullptr && line->greeted()) {
    line->Send(0, [&](pb::Frame& frame) { frame.add_released_watches(token); });
  }
}

}  // namespace ebbkv::coordinator
