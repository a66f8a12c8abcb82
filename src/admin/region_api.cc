// The operations on regions.

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "absl/status/status_macros.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "admin/api.h"
#include "admin/arguments.h"
#include "admin/json.h"
#include "admin/keyspace_names.h"

namespace ebbkv::admin {
namespace {

using Region = v1::Cluster::Region;

// Enough to tell regions apart, and keeps a list of many small.
constexpr size_t kListedBoundBytes = 48;

v1::Cluster SurveyRegions(const Call& call) {
  v1::Cluster cluster = call.reporter.Survey(/*with_regions=*/true);
  // Its one region has no meter.
  if (call.reporter.node().alone()) {
    cluster.mutable_regions(0)->set_load(call.informant.RequestsPerSecond());
  }
  return cluster;
}

Json RegionJson(const Region& region, size_t bound_bytes) {
  const auto list = [](const auto& ids) { return std::vector(ids.begin(), ids.end()); };
  Json json = {{"id", region.id()},
               {"start", absl::Base64Escape(region.start().substr(0, bound_bytes))},
               {"leader", region.leader()},
               {"voters", list(region.voters())},
               {"bytes", region.bytes()},
               {"requests_per_second", std::llround(region.load())}};
  if (region.id() == cluster::kPlacementRegion) json["placement"] = true;
  if (region.hot()) json["hot"] = true;
  if (!region.learners().empty()) json["learners"] = list(region.learners());
  if (!region.lagging().empty()) json["lagging"] = list(region.lagging());
  return json;
}

}  // namespace

Answer ListRegions(const Call& call) {
  ABSL_RETURN_IF_ERROR(Arguments::Of(call.request, {}).status());
  const v1::Cluster cluster = SurveyRegions(call);
  Json regions = Json::array();
  for (const Region& region : cluster.regions()) {
    regions.push_back(RegionJson(region, kListedBoundBytes));
  }
  return Dump({{"recalled", cluster.placement_leader() == 0}, {"regions", std::move(regions)}});
}

Answer GetRegion(const Call& call) {
  ABSL_RETURN_IF_ERROR(Arguments::Of(call.request, {}).status());
  const v1::Cluster cluster = SurveyRegions(call);
  const auto region = std::ranges::find(cluster.regions(), call.id, &Region::id);
  if (region == cluster.regions().end()) {
    return absl::NotFoundError(
        absl::StrCat("there is no region ", call.id, "; it may have been merged into another"));
  }
  Json json = RegionJson(*region, std::string::npos);
  json.update({{"end", absl::Base64Escape(region->end())},
               {"term", region->term()},
               {"version", region->version()}});
  return Dump(json);
}

Answer SplitRegion(const Call& call) {
  ABSL_ASSIGN_OR_RETURN(const auto arguments, Arguments::Of(call.request, {"keyspace", "key"}));
  ABSL_ASSIGN_OR_RETURN(const auto key, arguments.Bytes("key"));
  v1::Operation operation;
  operation.mutable_split()->set_region(call.id);
  if (key) {
    ABSL_ASSIGN_OR_RETURN(
        const kv::Keyspace keyspace,
        FindKeyspace(call.keyspaces, arguments.Text("keyspace", kDefaultKeyspace)));
    const kv::Key stored(keyspace, *key);
    ABSL_RETURN_IF_ERROR(kv::CheckLimits(kv::Get{stored}));
    operation.mutable_split()->set_key(stored.stored.substr(1));
  }
  ABSL_ASSIGN_OR_RETURN(const v1::Outcome outcome, call.reporter.coordinator().Operate(operation));
  return Dump({{"new_region", outcome.region()}});
}

Answer TransferLeader(const Call& call) {
  ABSL_ASSIGN_OR_RETURN(const auto arguments, Arguments::Of(call.request, {"node"}));
  ABSL_ASSIGN_OR_RETURN(const int64_t node,
                        arguments.Number("node", 1, std::numeric_limits<int32_t>::max()));
  v1::Operation operation;
  operation.mutable_transfer()->set_region(call.id);
  operation.mutable_transfer()->set_node(node);
  ABSL_RETURN_IF_ERROR(call.reporter.coordinator().Operate(operation).status());
  return Dump(Json::object());
}

}  // namespace ebbkv::admin
