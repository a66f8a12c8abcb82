#include "placement/members.h"

#include <utility>

namespace ebbkv::placement {
namespace {

// Nodes greet each other ten times a second.
constexpr Millis kMaxSilence{400};

}  // namespace

const cluster::pb::Node* NodeIn(const Members::Roster& roster, NodeId id) {
  if (id == kNoNode || std::cmp_greater(id, roster.nodes_size())) return nullptr;
  return &roster.nodes(static_cast<int>(id - 1));
}

void Members::Enter(const cluster::pb::Membership& membership) {
  self_ = membership.node();
  Adopt(membership.roster());
  cluster_ = membership.cluster();
}

std::shared_ptr<const Members::Roster> Members::roster() const {
  const absl::ReaderMutexLock lock(mutex_);
  return roster_;
}

bool Members::Adopt(const Roster& roster) {
  const absl::MutexLock lock(mutex_);
  if (roster.revision() <= roster_->revision()) return false;
  for (const cluster::pb::Node& node : roster.nodes()) {
    if (node.id() == self_) continue;
    Other& other = others_[node.id()];
    other.removed = IsRemoved(node);
    // Once the roster has caught up, it is the first to learn of the next move.
    other.address_is_own_word &= other.address != node.address();
    if (!other.address_is_own_word) other.address = node.address();
  }
  roster_ = std::make_shared<Roster>(roster);
  return true;
}

void Members::NoteAddress(NodeId node, std::string address) {
  const absl::MutexLock lock(mutex_);
  Other& other = others_[node];
  if (other.address == address) return;
  other.address = std::move(address);
  other.address_is_own_word = true;
}

absl::flat_hash_map<NodeId, std::string> Members::Addresses() const {
  absl::flat_hash_map<NodeId, std::string> addresses;
  const absl::ReaderMutexLock lock(mutex_);
  for (const auto& [id, other] : others_) {
    if (!other.removed && !other.address.empty()) addresses[id] = other.address;
  }
  return addresses;
}

bool Members::Hear(NodeId node) {
  const absl::MutexLock lock(mutex_);
  Other& other = others_[node];
  other.heard_at = Steady::now();
  return !other.removed;
}

void Members::SetLinked(NodeId node, bool linked) {
  const absl::MutexLock lock(mutex_);
  others_[node].linked = linked;
}

Millis Members::SilentFor(NodeId node) const {
  const absl::ReaderMutexLock lock(mutex_);
  const auto other = others_.find(node);
  if (other == others_.end()) return Millis(0);
  return std::chrono::floor<Millis>(Steady::now() - other->second.heard_at);
}

bool Members::IsUp(NodeId node) const {
  if (node == self_) return true;
  const absl::ReaderMutexLock lock(mutex_);
  const auto other = others_.find(node);
  return other != others_.end() && other->second.linked &&
         Steady::now() - other->second.heard_at < kMaxSilence;
}

}  // namespace ebbkv::placement
