#include <algorithm>
#include <cmath>
#include <map>
#include <nlohmann/json.hpp>
#include <vector>

#include "absl/status/status_macros.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "base/placement_region.h"
#include "base/units.h"
#include "cli/output.h"
#include "cli/session.h"
#include "client/admin.h"

// `node` and `region`.
namespace ebbkv::cli {
namespace {

using Node = v1::Cluster::Node;
using Region = v1::Cluster::Region;

std::string StateName(const Node& node) {
  std::string name = Node::State_Name(node.state());
  std::transform(name.begin() + 1, name.end(), name.begin() + 1, absl::ascii_tolower);
  return name;
}

// Null if there is none.
const auto* WithId(const auto& items, uint64_t id) {
  const auto found = std::ranges::find_if(items, [&](const auto& item) { return item.id() == id; });
  return found == items.end() ? nullptr : &*found;
}

// Asks for an operation, and then waits until `shows` holds of the cluster and the outcome.
absl::StatusOr<v1::Outcome> Carry(client::Connection& connection, v1::Operation operation,
                                  Millis timeout, const auto& shows) {
  ABSL_ASSIGN_OR_RETURN(v1::Outcome outcome,
                        client::Operate(connection, operation, connection.options().timeout));
  if (operation.has_merge_region()) operation.set_next_region(outcome.region());
  client::Patience patience(timeout);
  do {
    const auto cluster = client::DescribeCluster(connection, /*with_regions=*/true);
    if (cluster.ok() && shows(*cluster, outcome)) return outcome;
    if (!cluster.ok() && !absl::IsAborted(cluster.status())) return cluster.status();
    // Raft may drop a transfer, and a new leader of placement knows of no merge.
    if (operation.has_transfer() || operation.has_merge_region()) {
      client::Operate(connection, operation, Millis(0)).IgnoreError();
    }
  } while (patience.Pause());
  return absl::DeadlineExceededError(
      absl::StrCat("it has begun, but not ended within ", FormatDuration(timeout),
                   "; watch `ebbkv region list`, and repeat the command if it comes to nothing"));
}

absl::Status Say(const ToolFlags& flags, const Json& json, const auto&... words) {
  return flags.json ? PrintJson(json) : PrintLine(absl::StrCat(words...));
}

absl::StatusOr<std::unique_ptr<client::Connection>> ConnectToOneThatStays(NodeFlags flags) {
  ABSL_ASSIGN_OR_RETURN(auto connection, Connect(flags));
  ABSL_ASSIGN_OR_RETURN(const auto cluster,
                        client::DescribeCluster(*connection, /*with_regions=*/false));
  const auto other = std::ranges::find_if(cluster.nodes(), [&](const Node& node) {
    return node.id() != flags.node_id && node.state() == Node::UP;
  });
  if (cluster.answered_by() != flags.node_id || other == cluster.nodes().end()) return connection;
  flags.node.address = other->address();
  return Connect(flags);
}

// The key as the bounds of regions have it.
absl::StatusOr<std::string> BoundFor(const Session& session, const RegionFlags& flags) {
  ABSL_ASSIGN_OR_RETURN(const std::string key, Typed(flags.key.value_or(""), flags));
  return session.keys.prefix() + key;
}

Json RegionJson(const Region& region, const RegionFlags& flags) {
  const auto list = [](const auto& ids) { return std::vector(ids.begin(), ids.end()); };
  Json json = {{"id", region.id()}, {"placement", region.id() == kPlacementRegion}};
  SetBytes(json, "start", region.start(), flags);
  SetBytes(json, "end", region.end(), flags);
  json.update({{"leader", region.leader() != 0 ? Json(region.leader()) : Json()},
               {"voters", list(region.voters())},
               {"learners", list(region.learners())},
               {"lagging", list(region.lagging())},
               {"bytes", region.bytes()},
               {"requests_per_second", std::llround(region.load())},
               {"term", region.term()},
               {"version", region.version()}});
  return json;
}

TableRow RegionRow(const Region& region, const RegionFlags& flags) {
  const auto name = [&](std::string* out, uint64_t node) {
    absl::StrAppend(out, node, std::ranges::contains(region.lagging(), node) ? "(behind)" : "");
  };
  const auto bound = [&](const std::string& key) {
    if (region.id() == kPlacementRegion) return std::string("(placement)");
    return key.empty() ? "-" : Printable(key, flags);
  };
  return {absl::StrCat(region.id()),
          region.leader() != 0 ? absl::StrCat(region.leader()) : "none",
          absl::StrJoin(region.voters(), ",", name),
          region.learners().empty() ? "-" : absl::StrJoin(region.learners(), ",", name),
          FormatBytes(region.bytes()),
          absl::StrFormat("%.0f", region.load()),
          bound(region.start()),
          region.id() == kPlacementRegion ? "" : bound(region.end())};
}

}  // namespace

absl::Status ListNodes(const ToolFlags& flags) {
  ABSL_ASSIGN_OR_RETURN(const auto connection, Connect(flags));
  ABSL_ASSIGN_OR_RETURN(const auto cluster,
                        client::DescribeCluster(*connection, /*with_regions=*/false));
  Json json = Json::array();
  std::vector<TableRow> rows = {
      {"ID", "STATE", "ADDRESS", "REPLICAS", "LEADERS", "DATA", "FREE", "LABELS"}};
  for (const Node& node : cluster.nodes()) {
    const std::map<std::string, std::string> labels(node.labels().begin(), node.labels().end());
    json.push_back({{"id", node.id()},
                    {"state", StateName(node)},
                    {"address", node.address()},
                    {"http_address", node.http_address()},
                    {"labels", labels},
                    {"silent_ms", node.silent_ms()},
                    {"replicas", node.replicas()},
                    {"leaders", node.leaders()},
                    {"bytes", node.bytes()},
                    {"free_bytes", node.free_bytes()},
                    {"leads_placement", node.id() == cluster.placement_leader()}});
    rows.push_back({absl::StrCat(node.id()), StateName(node), node.address(),
                    absl::StrCat(node.replicas()), absl::StrCat(node.leaders()),
                    FormatBytes(node.bytes()), FormatBytes(node.free_bytes()),
                    absl::StrJoin(labels, ",", absl::PairFormatter("="))});
  }
  return flags.json ? PrintJson(json) : PrintTable(rows);
}

absl::Status DrainNode(const NodeFlags& flags) {
  ABSL_ASSIGN_OR_RETURN(const auto connection, ConnectToOneThatStays(flags));
  v1::Operation operation;
  operation.set_drain_node(flags.node_id);
  const auto shows = [&](const v1::Cluster& cluster, const v1::Outcome&) {
    return !flags.wait || WithId(cluster.nodes(), flags.node_id)->state() == Node::TOMBSTONE;
  };
  const Millis timeout = flags.wait ? Millis::max() : flags.node.timeout;
  ABSL_RETURN_IF_ERROR(Carry(*connection, operation, timeout, shows).status());
  return Say(flags, {{"ok", true}}, "Node ", flags.node_id,
             flags.wait ? " is empty, and has been removed"
                        : " is draining. Once it is empty it is removed, and its process ends");
}

absl::Status HandOverLeaders(const ToolFlags& flags) {
  ABSL_ASSIGN_OR_RETURN(const auto connection, Connect(flags));
  ABSL_ASSIGN_OR_RETURN(const auto before,
                        client::DescribeCluster(*connection, /*with_regions=*/true));
  const uint64_t id = before.answered_by();
  const auto has_heir = [&](const Region& region) {
    return region.leader() == id && region.voters_size() > 1;
  };
  const auto is_done = [&](const v1::Cluster& cluster, const v1::Outcome&) {
    return cluster.leaderless_regions() <= before.leaderless_regions() &&
           std::ranges::none_of(cluster.regions(), has_heir);
  };
  if (before.nodes_size() > 1) {
    v1::Operation operation;
    operation.set_hand_over(id);
    ABSL_RETURN_IF_ERROR(Carry(*connection, operation, flags.node.timeout, is_done).status());
  }
  return Say(flags, {{"ok", true}, {"node", id}}, "Node ", id,
             " leads no region that another could lead. Stop it within 5 minutes");
}

absl::Status RemoveNode(const NodeFlags& flags) {
  ABSL_ASSIGN_OR_RETURN(const auto connection, Connect(flags));
  v1::Operation operation;
  operation.set_remove_node(flags.node_id);
  ABSL_RETURN_IF_ERROR(client::Operate(*connection, operation, flags.node.timeout).status());
  return Say(flags, {{"ok", true}}, "Node ", flags.node_id, " has been removed");
}

absl::Status ListRegions(const RegionFlags& flags) {
  ABSL_ASSIGN_OR_RETURN(const Session session, Session::Open(flags));
  ABSL_ASSIGN_OR_RETURN(const std::string key, BoundFor(session, flags));
  ABSL_ASSIGN_OR_RETURN(const auto cluster,
                        client::DescribeCluster(*session.connection, /*with_regions=*/true));
  Json json = Json::array();
  std::vector<TableRow> rows = {
      {"ID", "LEADER", "VOTERS", "LEARNERS", "SIZE", "REQ/S", "START", "END"}};
  for (const Region& region : cluster.regions()) {
    const bool holds_key = region.id() != kPlacementRegion && region.start() <= key &&
                           (region.end().empty() || key < region.end());
    if (flags.key && !holds_key) continue;
    json.push_back(RegionJson(region, flags));
    rows.push_back(RegionRow(region, flags));
  }
  return flags.json ? PrintJson(json) : PrintTable(rows);
}

absl::Status SplitRegion(const RegionFlags& flags) {
  if (flags.region == 0 && !flags.key) {
    return absl::InvalidArgumentError("there is nothing to split; give a region's id, or --key");
  }
  ABSL_ASSIGN_OR_RETURN(const Session session, Session::Open(flags));
  v1::Operation operation;
  operation.mutable_split()->set_region(flags.region);
  if (flags.key) {
    ABSL_ASSIGN_OR_RETURN(*operation.mutable_split()->mutable_key(), BoundFor(session, flags));
  }
  Region made;
  const auto shows = [&](const v1::Cluster& cluster, const v1::Outcome& outcome) {
    if (const Region* region = WithId(cluster.regions(), outcome.region())) made = *region;
    return made.leader() != 0;
  };
  ABSL_RETURN_IF_ERROR(Carry(*session.connection, operation, flags.node.timeout, shows).status());
  return Say(flags, RegionJson(made, flags), "Region ", made.id(), " has the keys from ",
             Printable(made.start(), flags), " on");
}

absl::Status MergeRegion(const RegionFlags& flags) {
  ABSL_ASSIGN_OR_RETURN(const auto connection, Connect(flags));
  v1::Operation operation;
  operation.set_merge_region(flags.region);
  const auto shows = [&](const v1::Cluster& cluster, const v1::Outcome& outcome) {
    const Region* left = WithId(cluster.regions(), flags.region);
    return WithId(cluster.regions(), outcome.region()) == nullptr &&
           (left == nullptr || left->leader() != 0);
  };
  ABSL_ASSIGN_OR_RETURN(const auto outcome,
                        Carry(*connection, operation, flags.node.timeout, shows));
  return Say(flags, {{"ok", true}, {"absorbed", outcome.region()}}, "Region ", flags.region,
             " has absorbed region ", outcome.region());
}

absl::Status TransferRegion(const RegionFlags& flags) {
  ABSL_ASSIGN_OR_RETURN(const auto connection, Connect(flags));
  v1::Operation operation;
  operation.mutable_transfer()->set_region(flags.region);
  operation.mutable_transfer()->set_node(flags.node_id);
  const auto shows = [&](const v1::Cluster& cluster, const v1::Outcome&) {
    const Region* region = WithId(cluster.regions(), flags.region);
    return region != nullptr && region->leader() == flags.node_id;
  };
  ABSL_RETURN_IF_ERROR(Carry(*connection, operation, flags.node.timeout, shows).status());
  return Say(flags, {{"ok", true}}, "Node ", flags.node_id, " leads region ", flags.region);
}

}  // namespace ebbkv::cli
