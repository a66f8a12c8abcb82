#include "coordinator/liaison.h"

#include <filesystem>
#include <thread>
#include <utility>

#include "absl/status/status_macros.h"

namespace ebbkv::coordinator {
namespace {

constexpr Millis kIdleReportPeriod{500};
// For a node that was not there to be told of a change.
constexpr std::chrono::seconds kKeyspacesPeriod{5};
// If the restart has been called off, the node takes its share again.
constexpr std::chrono::minutes kMaxRetirement{5};

}  // namespace

pb::Reply Liaison::AskOnce(const pb::Call& call, int attempt) const {
  const NodeId node = parts_.local.TenureOf(kPlacementKey) != nullptr
                          ? parts_.placement.members.self()
                          : parts_.peers.Choose(parts_.atlas.Locate(kPlacementKey).get(), attempt);
  return node == 0 ? Elsewhere() : parts_.peers.AskAndWait(node, call);
}

absl::StatusOr<pb::Reply> Liaison::AskLeader(const pb::Call& call, Millis patience) const {
  const auto give_up_at = Steady::now() + patience;
  for (int attempt = 0; Steady::now() < give_up_at; ++attempt) {
    pb::Reply reply = AskOnce(call, attempt);
    const bool can_repeat = !call.has_operate() && absl::IsUnknown(StatusOf(reply));
    if (!reply.elsewhere() && !can_repeat) {
      ABSL_RETURN_IF_ERROR(StatusOf(reply));
      return reply;
    }
    std::this_thread::sleep_for(kRetryPause);
  }
  if (parts_.local.member() == nullptr) {
    return absl::AbortedError(
        "this node is still starting, or waiting to join; check that the node named by --join is "
        "up");
  }
  return absl::AbortedError(
      "placement has no leader that this node can reach; bring back a majority of the nodes, or "
      "check this node's network");
}

void Liaison::Retire() { retiring_until_ = Steady::now() + kMaxRetirement; }

void Liaison::Report(const pb::Node& self) {
  const bool whole = briefing_.reign() == 0;
  pb::Call call;
  pb::Report& report = *call.mutable_report();
  // In this order, no standing is of a region that placement has yet to see.
  parts_.foreman.AddStandings(whole, report);
  const uint64_t revision = parts_.atlas.revision();
  for (const auto& entry : parts_.atlas.Since(whole ? 0 : reported_revision_)) {
    if (cluster::PeerOn(entry->region(), self.id()) == nullptr) continue;
    *report.add_sightings() = entry->sighting;
  }
  reported_revision_ = revision;
  const bool has_news = whole || !report.standings().empty() || !report.sightings().empty();
  if (!has_news && Steady::now() < next_report_) return;

  std::error_code ignored;
  const auto disk = std::filesystem::space(parts_.node.store().path(), ignored);
  report.set_reign(briefing_.reign());
  report.set_atlas_revision(briefing_.atlas_revision());
  report.set_roster_revision(parts_.placement.members.roster()->revision());
  *report.mutable_node() = self;
  report.set_capacity_bytes(static_cast<int64_t>(disk.capacity));
  report.set_free_bytes(static_cast<int64_t>(disk.available));
  report.set_retiring(Steady::now() < retiring_until_.load());

  pb::Reply reply = AskOnce(call, failures_);
  briefing_ = reply.briefing();
  failures_ = briefing_.reign() == 0 ? failures_ + 1 : 0;
  if (failures_ > 0) return;
  next_report_ = Steady::now() + kIdleReportPeriod;
  parts_.adopt(briefing_.roster());
  if (!reply.sightings().empty()) {
    // A replica whose peers have all gone has no one else to tell it that it is over.
    parts_.local.member()->WithHost([reply = std::move(reply)](cluster::Host& host) {
      for (const pb::Sighting& sighting : reply.sightings()) host.Learn(sighting.region());
    });
  }
  if (whole || Steady::now() >= next_reload_) {
    placement::Keyspaces& keyspaces = parts_.placement.keyspaces;
    if (keyspaces.Reload().ok() && keyspaces.SweepDropped().ok()) {
      next_reload_ = Steady::now() + kKeyspacesPeriod;
    }
  }
}

}  // namespace ebbkv::coordinator
