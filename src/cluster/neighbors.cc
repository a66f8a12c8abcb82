#include "cluster/neighbors.h"

#include <algorithm>
#include <functional>
#include <utility>

namespace ebbkv::cluster {

void Neighbors::SetMembers(const pb::Membership& membership) {
  self_ = membership.node();
  auto before = std::exchange(others_, {});
  for (const NodeId node : membership.members()) {
    if (node != self_) others_[node] = before[node];
  }
  FollowMajority();
}

bool Neighbors::Hear(const pb::Packet& packet) {
  const auto found = others_.find(packet.from());
  if (found == others_.end()) return false;
  Member& member = found->second;
  const bool is_news =
      member.silent_ticks >= kSilentTicks || member.incarnation != packet.incarnation();
  // The packet's delay makes the clock look slow, which is the safe side.
  member = {packet.incarnation(), 0, Millis(packet.wall_ms()) - clock_.Elapsed()};
  // Only once, or all nodes would keep the pace of the fastest.
  if (!knows_time_ && packet.has_now_ms()) {
    time_.AdvanceTo(FromUnixMillis(packet.now_ms()));
    knows_time_ = true;
  }
  return is_news;
}

std::vector<NodeId> Neighbors::Tick() {
  std::vector<NodeId> fallen;
  for (auto& [node, member] : others_) {
    if (member.silent_ticks == kSilentTicks) continue;
    if (++member.silent_ticks == kSilentTicks) fallen.push_back(node);
  }
  FollowMajority();
  return fallen;
}

bool Neighbors::IsUp(NodeId node) const {
  const auto found = others_.find(node);
  return found == others_.end() ? node == self_ : found->second.silent_ticks < kSilentTicks;
}

void Neighbors::FollowMajority() {
  std::vector walls = {clock_.Wall()};
  for (const auto& [node, member] : others_) {
    if (member.silent_ticks < kSilentTicks) walls.push_back(member.wall_offset + clock_.Elapsed());
  }
  const size_t majority = (others_.size() + 1) / 2 + 1;
  if (walls.size() < majority) return;
  std::ranges::sort(walls, std::greater());
  const Time reached(std::chrono::floor<Millis>(walls[majority - 1]));
  // With no second opinion, it is as wary of a step as a node that runs alone.
  if (others_.empty() && knows_time_ && reached - time_.Now() > TimeKeeper::kMaxStep) return;
  time_.AdvanceTo(reached);
  knows_time_ = true;
}

}  // namespace ebbkv::cluster
