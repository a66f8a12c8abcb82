#include "coordinator/driver.h"

#include <google/protobuf/text_format.h>

#include <algorithm>
#include <utility>

#include "absl/random/random.h"
#include "absl/status/status_macros.h"
#include "absl/strings/str_cat.h"
#include "coordinator/overview.h"
#include "placement/scheduler.h"

namespace ebbkv::coordinator {
namespace {

using placement::Action;
using placement::Step;

// Some duties come due by time alone.
constexpr std::chrono::seconds kIdleRoundPeriod{1};
// A new leader waits this long for the nodes that are up to report, before it acts or tells.
constexpr std::chrono::seconds kMaxRollCall{2};

placement::Labels LabelsOf(const pb::Node& node) {
  const auto label = [&](const char* name) {
    return node.labels().contains(name) ? node.labels().at(name) : "";
  };
  return {label("region"), label("zone"), label("host")};
}

std::string OneLine(const pb::Order& order) {
  google::protobuf::TextFormat::Printer printer;
  printer.SetSingleLineMode(true);
  std::string text;
  static_cast<void>(printer.PrintToString(order, &text));
  return text;
}

bool IsSplit(const Step& step) {
  return step.action == Action::kSplitBySize || step.action == Action::kSplitByLoad;
}

pb::Order OrderFor(const Step& step, const placement::Policy& policy, RegionId& next_id) {
  pb::Order order;
  switch (step.action) {
    case Action::kAddLearner:
      order.mutable_change()->set_add_learner(step.node);
      break;
    case Action::kPromote:
      order.mutable_change()->set_promote(step.node);
      break;
    case Action::kDemote:
      order.mutable_change()->set_demote(step.node);
      break;
    case Action::kRemove:
      order.mutable_change()->set_remove(step.node);
      break;
    case Action::kTransferLeader:
      order.set_transfer_to(step.node);
      break;
    case Action::kSplitBySize:
    case Action::kSplitByLoad:
      order.mutable_halve()->set_new_region(next_id++);
      order.mutable_halve()->set_by_load(step.action == Action::kSplitByLoad);
      // The estimate counts dead keys too. Halves of this size are not merged again.
      order.mutable_halve()->set_min_bytes(policy.region_bytes / 4 * 3);
      break;
    case Action::kMerge:
      order.mutable_merge();
      break;
  }
  return order;
}

}  // namespace

void Driver::Answer(pb::Call call, Respond respond) {
  thread_.Run([this, call = std::move(call), respond = std::move(respond)]() mutable {
    pb::Reply reply;
    const bool needs_all = call.has_describe() || call.has_operate();
    if (!Resume() || (needs_all && IsCallingRoll())) {
      reply = Elsewhere();
      const auto known = parts_.atlas.Locate(kPlacementKey);
      if (known != nullptr) *reply.add_sightings() = known->sighting;
    } else if (const absl::Status status = Serve(call, reply, respond); !status.ok()) {
      reply = ReplyForTools(status);
    }
    if (respond != nullptr) respond(std::move(reply));
  });
}

void Driver::Tick() {
  if (tick_queued_.exchange(true)) return;
  thread_.Run([this] {
    tick_queued_ = false;
    if (const absl::Status status = Resume() ? RunRound() : absl::OkStatus(); !status.ok()) {
      parts_.log(LogLevel::kDebug, absl::StrCat("placement: ", status.message()));
    }
  });
}

bool Driver::Resume() {
  auto tenure = parts_.local.TenureOf(kPlacementKey);
  if (reign_ && reign_->registry.tenure() == tenure) return true;
  reign_.reset();
  if (tenure == nullptr) return false;
  auto registry = Registry::Open(std::move(tenure), *parts_.members.roster());
  if (!registry.ok()) return false;
  reign_.emplace(*std::move(registry), absl::Uniform<uint64_t>(absl::BitGen()) | 1);
  parts_.adopt(reign_->registry.roster());
  parts_.log(LogLevel::kInfo, "this node leads placement");
  return true;
}

bool Driver::IsCallingRoll() const {
  const auto is_awaited = [&](const pb::Node& node) {
    return parts_.members.IsUp(node.id()) && !reign_->vitals.contains(node.id());
  };
  return Steady::now() - reign_->began < kMaxRollCall &&
         std::ranges::any_of(reign_->registry.roster().nodes(), is_awaited);
}

Driver::View Driver::Look() {
  const auto now = Steady::now();
  placement::ClusterState state;
  for (const pb::Node& node : reign_->registry.roster().nodes()) {
    const auto told = reign_->vitals.find(node.id());
    const auto [capacity, free, retiring] = told != reign_->vitals.end() ? told->second : Vitals{};
    const Millis silence = parts_.members.SilentFor(node.id());
    state.nodes.push_back({node.id(), LabelsOf(node), capacity, free, silence,
                           static_cast<placement::Intent>(node.intent()), retiring});
  }
  View view{reign_->ledger.Draw(parts_.atlas.Since(0), now), std::move(state)};
  view.state.regions = view.picture.regions;
  return view;
}

absl::Status Driver::Serve(const pb::Call& call, pb::Reply& reply, Respond& respond) {
  if (call.has_report()) return Brief(call.report(), reply);
  if (!call.has_describe()) reign_->next_round = {};
  if (call.has_admit()) return Admit(call.admit(), *reply.mutable_admission());
  if (call.has_operate()) return Operate(call.operate(), reply, respond);
  const View view = Look();
  *reply.mutable_cluster() =
      Overview(parts_.members, reign_->registry.roster(), view.state.nodes, view.picture,
               parts_.settings.policy, call.describe().with_regions());
  return absl::OkStatus();
}

absl::Status Driver::Brief(const pb::Report& report, pb::Reply& reply) {
  pb::Briefing& briefing = *reply.mutable_briefing();
  // With no reign in the briefing, the next report is whole.
  if (report.reign() != 0 && report.reign() != reign_->id) return absl::OkStatus();

  const NodeId from = report.node().id();
  for (const pb::Sighting& sighting : report.sightings()) parts_.atlas.Note(sighting);
  reign_->ledger.Take(from, report);
  reign_->vitals[from] = {report.capacity_bytes(), report.free_bytes(), report.retiring()};
  if (report.reign() == 0 || report.retiring() || !report.standings().empty()) {
    reign_->next_round = {};
  }
  ABSL_RETURN_IF_ERROR(reign_->registry.UpdateWhereabouts(report.node()));

  const pb::Roster& roster = reign_->registry.roster();
  parts_.adopt(roster);
  briefing.set_reign(reign_->id);
  if (report.roster_revision() < roster.revision()) *briefing.mutable_roster() = roster;
  briefing.set_atlas_revision(parts_.atlas.revision());
  for (const auto& entry : parts_.atlas.Since(report.reign() == 0 ? 0 : report.atlas_revision())) {
    *reply.add_sightings() = entry->sighting;
  }
  return absl::OkStatus();
}

absl::Status Driver::Admit(const pb::Node& node, pb::Membership& admission) {
  ABSL_ASSIGN_OR_RETURN(const NodeId id, reign_->registry.Admit(node));
  parts_.log(LogLevel::kInfo, absl::StrCat("node ", id, " has joined from ", node.address()));
  parts_.adopt(reign_->registry.roster());
  admission.set_cluster(parts_.members.cluster());
  admission.set_node(id);
  *admission.mutable_roster() = reign_->registry.roster();
  return absl::OkStatus();
}

absl::Status Driver::SetIntent(NodeId id, pb::Node::Intent intent) {
  ABSL_RETURN_IF_ERROR(reign_->registry.SetIntent(id, intent));
  parts_.log(LogLevel::kInfo,
             absl::StrCat("node ", id,
                          intent == pb::Node::DRAIN ? " is being drained" : " has been removed"));
  parts_.adopt(reign_->registry.roster());
  return absl::OkStatus();
}

absl::Status Driver::RunRound() {
  Reign& reign = *reign_;
  const auto now = Steady::now();
  const uint64_t revision = parts_.atlas.revision();
  if (now < reign.next_round && revision == reign.atlas_revision) return absl::OkStatus();
  if (IsCallingRoll()) return absl::OkStatus();
  reign.atlas_revision = revision;
  reign.next_round = now + kIdleRoundPeriod;
  ABSL_RETURN_IF_ERROR(reign.registry.SetPlainBounds(parts_.settings.plain_bounds));
  parts_.adopt(reign.registry.roster());

  const placement::Policy& policy = parts_.settings.policy;
  const View view = Look();
  std::vector<Step> steps = placement::Schedule(view.state, policy);
  std::ranges::copy(reign.ledger.GiveUpLearners(view.picture, now), std::back_inserter(steps));
  RegionId next_id = 0;
  if (const int64_t splits = std::ranges::count_if(steps, IsSplit); splits > 0) {
    ABSL_ASSIGN_OR_RETURN(next_id, reign.registry.TakeRegionIds(splits));
  }
  for (const Step& step : steps) {
    if (IsHeldBack(step, view)) continue;
    const pb::Sighting& region = view.picture.entries[*view.picture.Find(step.region)]->sighting;
    Send(step, region, OrderFor(step, policy, next_id), [](const pb::Reply&) {});
  }

  if (!view.picture.complete) return absl::OkStatus();
  for (const NodeId node : placement::DrainedNodes(view.state, policy)) {
    ABSL_RETURN_IF_ERROR(SetIntent(node, pb::Node::REMOVE));
  }
  return absl::OkStatus();
}

// A leader that the operator has chosen stays, unless its replica or its node has to go.
bool Driver::IsHeldBack(const Step& step, const View& view) const {
  if (step.action != Action::kTransferLeader ||
      !reign_->ledger.IsPinned(step.region, Steady::now())) {
    return false;
  }
  const placement::Region& region = view.picture.regions[*view.picture.Find(step.region)];
  const auto leader = std::ranges::find(view.state.nodes, region.leader, &placement::Node::id);
  return leader != view.state.nodes.end() && leader->intent == placement::Intent::kServe &&
         !leader->retiring && std::ssize(region.replicas) <= parts_.settings.policy.replicas;
}

void Driver::Send(const Step& step, const pb::Sighting& region, pb::Order order, Respond respond) {
  order.set_region(step.region);
  order.set_version(region.region().version());
  order.set_conf_version(region.region().conf_version());
  reign_->ledger.NoteSent(step, region);
  parts_.log(LogLevel::kDebug, absl::StrCat("placement: ", OneLine(order)));
  pb::Call call;
  *call.mutable_order() = order;
  auto note = [this, order = std::move(order),
               respond = std::move(respond)](pb::Reply reply) mutable {
    thread_.Run([this, order = std::move(order), ok = StatusOf(reply).ok()] {
      if (reign_) reign_->ledger.NoteReply(order, ok, Steady::now());
    });
    respond(std::move(reply));
  };
  parts_.peers.Ask(region.leader(), std::move(call), std::move(note));
}

}  // namespace ebbkv::coordinator
