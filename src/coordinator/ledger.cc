#include "coordinator/ledger.h"

#include <algorithm>
#include <utility>

namespace ebbkv::coordinator {
namespace {

using placement::Action;

constexpr std::chrono::seconds kWaitForEffect{3};
constexpr Millis kWaitAfterFailure{500};
constexpr std::chrono::minutes kOperatorsWishHolds{10};
constexpr std::chrono::minutes kMaxLearning{10};

}  // namespace

std::optional<size_t> Ledger::Picture::Find(RegionId id) const {
  const auto found = std::ranges::find(regions, id, &placement::Region::id);
  return found == regions.end() ? std::nullopt : std::optional(found - regions.begin());
}

void Ledger::Take(NodeId from, const pb::Report& report) {
  if (report.reign() == 0) Doubt(from);
  for (const pb::Standing& standing : report.standings()) {
    Notes& notes = notes_[standing.region()];
    if (standing.term() < notes.standing.term()) continue;
    notes.standing = standing;
    notes.reporter = from;
    if (standing.has_load()) notes.load = standing.load();
  }
}

void Ledger::Doubt(NodeId node) {
  for (auto& [id, notes] : notes_) {
    if (notes.reporter == node) notes.reporter = 0;
  }
}

void Ledger::CatchUp(const pb::Sighting& sighting, Steady::time_point now, Notes& notes) {
  const pb::Region& region = sighting.region();
  if (std::exchange(notes.version, region.version()) != region.version()) {
    notes.reshaped_at = notes.changed_at = now;
    notes.merge_requested_until = {};
  }
  if (std::exchange(notes.conf_version, region.conf_version()) != region.conf_version()) {
    notes.changed_at = now;
  }
  const auto& sent = notes.sent;
  if (sent && (now >= sent->until || sent->version != region.version() ||
               sent->conf_version != region.conf_version() || sent->term != sighting.term())) {
    notes.sent.reset();
  }
}

Ledger::Picture Ledger::Draw(std::vector<cluster::Atlas::Found> entries, Steady::time_point now) {
  Picture picture{.entries = std::move(entries)};
  absl::flat_hash_map<RegionId, Notes> kept;
  kept.reserve(picture.entries.size());
  const pb::Region* before = nullptr;
  bool being_absorbed = false;
  for (const cluster::Atlas::Found& entry : picture.entries) {
    const pb::Region& region = entry->region();
    Notes& notes = kept[region.id()] = std::move(notes_[region.id()]);
    CatchUp(entry->sighting, now, notes);
    const pb::Standing& standing = notes.standing;
    const bool reported = notes.reporter != 0 && notes.reporter == entry->sighting.leader() &&
                          standing.term() == entry->sighting.term();
    const bool current = reported && standing.version() == region.version() &&
                         standing.conf_version() == region.conf_version();
    picture.reported.push_back(reported);
    placement::Region& drawn = picture.regions.emplace_back(
        placement::Region{.id = region.id(),
                          .leader = entry->sighting.leader(),
                          .bytes = standing.bytes(),
                          .load = notes.load,
                          .age = std::chrono::floor<Millis>(now - notes.reshaped_at),
                          .leaving = notes.leaving,
                          .sent = notes.sent.transform([](const Sent& sent) { return sent.step; }),
                          .changing = !current || standing.merging() || being_absorbed,
                          .is_placement = region.id() == cluster::kPlacementRegion,
                          .indivisible = standing.indivisible(),
                          .merge_requested = now < notes.merge_requested_until});
    for (const pb::Peer& peer : region.peers()) {
      drawn.replicas.push_back(
          {peer.node(), !peer.learner(), !std::ranges::contains(standing.lagging(), peer.node())});
    }
    if (drawn.is_placement) continue;
    being_absorbed = standing.merging() || (drawn.sent && drawn.sent->action == Action::kMerge);
    picture.complete &= region.start() == (before != nullptr ? before->end() : "");
    before = &region;
  }
  picture.complete &= before != nullptr && before->end().empty();
  notes_ = std::move(kept);
  return picture;
}

void Ledger::NoteSent(const placement::Step& step, const pb::Sighting& region) {
  Notes& notes = notes_[step.region];
  notes.sent = {step, region.region().version(), region.region().conf_version(), region.term()};
  if (step.action == Action::kAddLearner) notes.leaving = step.leaving;
}

void Ledger::NoteReply(const pb::Order& order, bool ok, Steady::time_point now) {
  const auto notes = notes_.find(order.region());
  if (notes == notes_.end()) return;
  std::optional<Sent>& sent = notes->second.sent;
  if (sent && sent->version == order.version() && sent->conf_version == order.conf_version()) {
    sent->until = now + (ok ? kWaitForEffect : kWaitAfterFailure);
  }
}

void Ledger::RequestMerge(const pb::Region& left, Steady::time_point now) {
  notes_[left.id()].merge_requested_until = now + kOperatorsWishHolds;
}

void Ledger::Pin(RegionId region, Steady::time_point now) {
  notes_[region].pinned_until = now + kOperatorsWishHolds;
}

bool Ledger::IsPinned(RegionId region, Steady::time_point now) const {
  const auto notes = notes_.find(region);
  return notes != notes_.end() && now < notes->second.pinned_until;
}

std::vector<placement::Step> Ledger::GiveUpLearners(const Picture& picture,
                                                    Steady::time_point now) const {
  std::vector<placement::Step> steps;
  for (const placement::Region& region : picture.regions) {
    const auto stuck = std::ranges::find_if(region.replicas, [](const placement::Replica& replica) {
      return !replica.voter && !replica.caught_up;
    });
    if (stuck != region.replicas.end() && !region.sent && !region.changing &&
        now - notes_.at(region.id).changed_at >= kMaxLearning) {
      steps.push_back({region.id, Action::kRemove, stuck->node});
    }
  }
  return steps;
}

}  // namespace ebbkv::coordinator
