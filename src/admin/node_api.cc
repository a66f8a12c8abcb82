// The operations on nodes.

#include <algorithm>
#include <map>
#include <utility>
#include <vector>

#include "absl/status/status_macros.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "admin/api.h"
#include "admin/arguments.h"
#include "admin/json.h"
#include "base/units.h"

namespace ebbkv::admin {
namespace {

using cluster::NodeId;
using cluster::pb::Inquiry;
using Node = v1::Cluster::Node;

constexpr std::chrono::seconds kWaitForNodes{2};
constexpr int64_t kMaxNodeId = 1'000'000;
// As the alert in deploy/monitoring has it.
constexpr double kLowDiskShare = 0.1;

// Those that have not been removed, or only `wanted` unless that is 0.
absl::StatusOr<std::vector<NodeId>> NodesToAsk(const Call& call, NodeId wanted) {
  const placement::Members& members = call.reporter.members();
  std::vector<NodeId> nodes = {members.self()};
  for (const auto& [node, address] : members.Addresses()) nodes.push_back(node);
  std::ranges::sort(nodes);
  if (wanted == 0) return nodes;
  if (std::ranges::contains(nodes, wanted)) return std::vector{wanted};
  return absl::NotFoundError(absl::StrCat("there is no node ", wanted, "; see `ebbkv node list`"));
}

// For each node its id, and its `answer` or an `error`.
Json Inquire(const Call& call, const std::vector<NodeId>& nodes, const Inquiry& inquiry) {
  const auto answers = call.reporter.coordinator().Inquire(nodes, inquiry, kWaitForNodes);
  Json list = Json::array();
  for (size_t i = 0; i < nodes.size(); ++i) {
    Json& entry = list.emplace_back(Json{{"id", nodes[i]}});
    if (answers[i].ok()) {
      entry["answer"] = Json::parse(*answers[i]);
    } else {
      entry["error"] = answers[i].status().message();
    }
  }
  return list;
}

Answer Gather(const Call& call, const Arguments& arguments, const Inquiry& inquiry) {
  ABSL_ASSIGN_OR_RETURN(const int64_t node, arguments.Number("node", 1, kMaxNodeId, 0));
  ABSL_ASSIGN_OR_RETURN(const std::vector<NodeId> nodes, NodesToAsk(call, node));
  return Dump({{"nodes", Inquire(call, nodes, inquiry)}});
}

Json NodeJson(const Node& node) {
  return {{"id", node.id()},
          {"state", absl::AsciiStrToLower(Node::State_Name(node.state()))},
          {"address", node.address()},
          {"http_address", node.http_address()},
          {"labels", std::map(node.labels().begin(), node.labels().end())},
          {"silent_ms", node.silent_ms()},
          {"replicas", node.replicas()},
          {"leaders", node.leaders()}};
}

// `shown` has the node's answer or the lack of it.
void AddProblems(const Node& node, const Json& shown, Json& problems) {
  const auto add = [&](const Json& kind, const auto&... words) {
    problems.push_back({{"node", node.id()}, {"kind", kind}, {"message", absl::StrCat(words...)}});
  };
  if (node.silent_ms() > 0) {
    const auto silence = std::chrono::ceil<std::chrono::seconds>(Millis(node.silent_ms()));
    add("node_down", "it has not answered for ", FormatDuration(silence),
        "; start it again or mend its network or, if it is lost, run `ebbkv node remove ",
        node.id(), "`");
  } else if (shown.contains("error")) {
    add("node_unreported", "it is in the cluster but gave no report, as ",
        shown["error"].get<std::string>(), "; if this lasts, see its log");
  }
  if (!shown.contains("answer")) return;
  const Json& status = shown["answer"].at("status");
  for (const Json& problem : status.at("problems")) {
    add(problem.at("kind"), problem.at("message").get<std::string>());
  }
  const int64_t free = status.at("disk_free_bytes");
  if (static_cast<double>(free) < kLowDiskShare * status.at("disk_capacity_bytes").get<double>()) {
    add("disk_low", "only ", FormatBytes(free),
        " of its disk is free; free some, shorten TTLs, or add a node");
  }
}

}  // namespace

Answer GetCluster(const Call& call) {
  ABSL_RETURN_IF_ERROR(Arguments::Of(call.request, {}).status());
  const v1::Cluster cluster = call.reporter.Survey(/*with_regions=*/false);
  std::vector<NodeId> ids;
  for (const Node& node : cluster.nodes()) {
    if (node.state() != Node::TOMBSTONE) ids.push_back(node.id());
  }
  Inquiry inquiry;
  inquiry.mutable_status();
  const Json answers = Inquire(call, ids, inquiry);

  Json nodes = Json::array();
  Json problems = Json::array();
  if (!cluster.trouble().empty()) {
    problems.push_back({{"kind", "cluster"}, {"message", cluster.trouble()}});
  }
  auto answer = answers.begin();
  for (const Node& node : cluster.nodes()) {
    Json& shown = nodes.emplace_back(NodeJson(node));
    if (node.state() == Node::TOMBSTONE) continue;
    shown.update(*answer++);
    AddProblems(node, shown, problems);
  }
  return Dump({{"id", std::to_string(cluster.id())},
               {"alone", call.reporter.node().alone()},
               {"answered_by", cluster.answered_by()},
               {"placement_leader", cluster.placement_leader()},
               {"regions", cluster.region_count()},
               {"problems", std::move(problems)},
               {"nodes", std::move(nodes)}});
}

Answer GetHistory(const Call& call) {
  ABSL_ASSIGN_OR_RETURN(const auto arguments,
                        Arguments::Of(call.request, {"node", "span_ms", "keyspace"}));
  ABSL_ASSIGN_OR_RETURN(const int64_t span,
                        arguments.Number("span_ms", 1, History::kTiers.back().span.count(),
                                         History::kTiers.front().span.count()));
  Inquiry inquiry;
  inquiry.mutable_history()->set_span_ms(span);
  inquiry.mutable_history()->set_keyspace(arguments.Text("keyspace"));
  return Gather(call, arguments, inquiry);
}

Answer GetForecast(const Call& call) {
  ABSL_ASSIGN_OR_RETURN(const auto arguments, Arguments::Of(call.request, {"node", "span_ms"}));
  ABSL_ASSIGN_OR_RETURN(const int64_t span,
                        arguments.Number("span_ms", 1000, Informant::kMaxForecast.count(),
                                         Millis(std::chrono::hours(1)).count()));
  Inquiry inquiry;
  inquiry.set_forecast_ms(span);
  return Gather(call, arguments, inquiry);
}

Answer GetLogs(const Call& call) {
  ABSL_ASSIGN_OR_RETURN(const auto arguments, Arguments::Of(call.request, {"node", "lines"}));
  ABSL_ASSIGN_OR_RETURN(const int64_t lines, arguments.Number("lines", 1, LogTail::kMaxLines, 100));
  Inquiry inquiry;
  inquiry.set_log_lines(lines);
  return Gather(call, arguments, inquiry);
}

Answer DrainNode(const Call& call) {
  ABSL_RETURN_IF_ERROR(Arguments::Of(call.request, {}).status());
  v1::Operation operation;
  operation.set_drain_node(call.id);
  ABSL_RETURN_IF_ERROR(call.reporter.coordinator().Operate(operation).status());
  return Dump(Json::object());
}

Answer ReclaimNow(const Call& call) {
  ABSL_RETURN_IF_ERROR(Arguments::Of(call.request, {}).status());
  ABSL_ASSIGN_OR_RETURN(const std::vector<NodeId> node, NodesToAsk(call, call.id));
  Inquiry inquiry;
  inquiry.mutable_reclaim();
  const absl::Status status =
      call.reporter.coordinator().Inquire(node, inquiry, 2 * coordinator::kPatience)[0].status();
  if (status.ok()) return Dump(Json::object());
  return absl::UnavailableError(
      absl::StrCat("node ", call.id, " may not have begun to reclaim, as ", status.message()));
}

}  // namespace ebbkv::admin
