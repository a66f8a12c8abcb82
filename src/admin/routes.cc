#include "admin/routes.h"

#include <algorithm>
#include <array>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "admin/metrics.h"
#include "admin/pages.h"
#include "admin/status_json.h"
#include "base/numbers.h"

namespace ebbkv::admin {
namespace {

// TiKV's Java client and tools choose their API version by this.
Answer GetConfig(const Call& /*call*/) {
  return R"({"storage":{"api-version":1,"enable-ttl":true}})"
         "\n";
}

Answer GetHealth(const Call& call) {
  if (!call.reporter.node().alone() && !call.reporter.node().store().is_member()) {
    return absl::UnavailableError("it is waiting to join a cluster; see its log");
  }
  const bool takes_writes = call.reporter.node().store().MeasureHeadroom().for_growth > 0 &&
                            !std::ranges::contains(call.reporter.coordinator().Problems(),
                                                   Problem::Kind::kStorageError, &Problem::kind);
  if (takes_writes) return "ok\n";
  return absl::UnavailableError("writes are refused; see /status");
}

Answer GetMetrics(const Call& call) {
  return MetricsText(call.reporter.Report(), call.informant.LargestKeyspaces(),
                     call.syncs.Glance(call.reporter.node().Now()));
}

Answer GetStatus(const Call& call) { return StatusJson(call.reporter.Report()); }

Answer AcceptClock(const Call& call) {
  const absl::Status status = call.reporter.node().AcceptClock();
  return status.ok() ? GetStatus(call) : absl::UnavailableError(status.message());
}

struct Route {
  std::string_view method;
  std::string_view path;
  Answer (*answer)(const Call&);
  Audience audience = Audience::kApi;
  std::string_view content_type = "application/json";
};

constexpr auto kRoutes = std::to_array<Route>({
    {"GET", "/config", GetConfig, Audience::kAnyone},
    {"GET", "/healthz", GetHealth, Audience::kAnyone, "text/plain; charset=utf-8"},
    {"GET", "/metrics", GetMetrics, Audience::kMonitors,
     "text/plain; version=0.0.4; charset=utf-8"},
    {"GET", "/status", GetStatus, Audience::kMonitors},
    {"GET", kStatusPath, GetStatus, Audience::kMonitors},
    {"POST", kAcceptClockPath, AcceptClock, Audience::kMonitors},
    {"GET", "/api/v1/cluster", GetCluster},
    {"GET", "/api/v1/history", GetHistory},
    {"GET", "/api/v1/forecast", GetForecast},
    {"GET", "/api/v1/logs", GetLogs},
    {"POST", "/api/v1/nodes/{id}/drain", DrainNode},
    {"POST", "/api/v1/nodes/{id}/reclaim", ReclaimNow},
    {"GET", "/api/v1/regions", ListRegions},
    {"GET", "/api/v1/regions/{id}", GetRegion},
    {"POST", "/api/v1/regions/{id}/split", SplitRegion},
    {"POST", "/api/v1/regions/{id}/transfer", TransferLeader},
    {"GET", "/api/v1/keyspaces", ListKeyspaces},
    {"POST", "/api/v1/keys/scan", ScanKeys},
    {"POST", "/api/v1/keys/get", GetKey},
    {"GET", "/api/v1/jobs", ListJobs},
    {"GET", "/api/v1/feeds", ListFeeds},
    {"GET", "/api/v1/syncs", ListSyncs},
    {"GET", "/api/v1/syncs/tables", ListSyncTables},
    {"POST", "/api/v1/syncs/pause", PauseSync},
    {"POST", "/api/v1/syncs/resume", ResumeSync},
});

// The id in `path`, or 0 if the pattern has none. Empty unless they match.
std::optional<uint64_t> Match(std::string_view pattern, std::string_view path) {
  constexpr std::string_view kId = "{id}";
  const size_t at = pattern.find(kId);
  if (at == std::string_view::npos) return pattern == path ? std::optional(0) : std::nullopt;
  if (!absl::ConsumePrefix(&path, pattern.substr(0, at)) ||
      !absl::ConsumeSuffix(&path, pattern.substr(at + kId.size()))) {
    return std::nullopt;
  }
  const std::optional<int64_t> id = ParseInteger(path);
  return id > 0 ? id : std::nullopt;
}

int HttpStatusOf(const absl::Status& status) {
  if (absl::IsInvalidArgument(status)) return 400;
  if (absl::IsNotFound(status)) return 404;
  if (absl::IsFailedPrecondition(status) || absl::IsAlreadyExists(status)) return 409;
  return 503;
}

HttpResponse Serve(const Backend& backend, const Guard& guard, const HttpRequest& request) {
  const auto* route = std::ranges::find_if(
      kRoutes, [&](const Route& one) { return Match(one.path, request.path).has_value(); });
  const bool is_route = route != kRoutes.end();
  if (auto refusal = guard.Refusal(request, is_route ? route->audience : Audience::kPages)) {
    return *std::move(refusal);
  }

  std::optional<HttpResponse> page = FindPage(request.path);
  if (!is_route && !page) {
    return HttpResponse::Line(404, "no such page; try /, /metrics or /api/v1/openapi.yaml");
  }
  const std::string_view method = is_route ? route->method : "GET";
  if (request.method != method) return HttpResponse::Line(405, absl::StrCat("use ", method));
  if (!is_route) return *std::move(page);

  Answer answer = route->answer({backend, request, Match(route->path, request.path).value_or(0)});
  if (answer.ok()) return {200, std::string(route->content_type), *std::move(answer)};
  return HttpResponse::Line(HttpStatusOf(answer.status()), answer.status().message());
}

}  // namespace

HttpServer::Handler Routes(const Backend& backend, Guard guard) {
  return std::bind_front(Serve, backend, std::move(guard));
}

}  // namespace ebbkv::admin
