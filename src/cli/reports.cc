#include <algorithm>
#include <nlohmann/json.hpp>
#include <thread>

#include "absl/status/status_macros.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "admin/routes.h"
#include "admin/status_json.h"
#include "base/units.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "cli/session.h"
#include "client/admin.h"
#include "cluster/log_audit.h"
#include "storage/audit.h"
#include "tls/context.h"

// `status`, `audit` and `clock accept`. What people read is rendered from the JSON that scripts
// get.
namespace ebbkv::cli {
namespace {

using nlohmann::json;

std::string Bytes(const json& object, const char* name) { return FormatBytes(object.at(name)); }
std::string Duration(const json& object, const char* name) {
  return FormatDuration(Millis(object.at(name)));
}

std::string Line(std::string_view label, std::string_view text) {
  return absl::StrFormat("  %-10s%s\n", label, text);
}

std::string RenderUsage(const json& report) {
  const json& reclaim = report.at("reclaim");
  const json& forecast = report.at("forecast");
  return absl::StrCat(
      Line("On disk", Bytes(report, "disk_bytes")), Line("Live", Bytes(report, "live_bytes")),
      Line("Dead", Bytes(report, "dead_bytes")),
      Line("Overdue", absl::StrFormat("%s dead for over %s (%s allowed: %g%% of live + 8 MiB)",
                                      Bytes(report, "overdue_bytes"), Duration(reclaim, "after_ms"),
                                      Bytes(report, "allowed_overdue_bytes"),
                                      reclaim.at("slack").get<double>() * 100)),
      Line("Expiring",
           absl::StrCat(Bytes(forecast, "minute"), " within a minute, ", Bytes(forecast, "hour"),
                        " within an hour, ", Bytes(forecast, "day"), " within a day")));
}

std::string RenderCluster(const json& cluster) {
  const auto number = [&](const char* name) { return cluster.at(name).get<int64_t>(); };
  if (number("nodes") == 0) return absl::StrCat("this is node ", number("node"));
  return absl::StrFormat("this is node %d; %d of %d nodes up; %d regions, %d here, %d led here",
                         number("node"), number("nodes_up"), number("nodes"), number("regions"),
                         number("replicas_here"), number("leaders_here"));
}

std::string RenderStatus(const json& status) {
  const json& reclaim = status.at("reclaim");
  const std::string blocker = reclaim.at("blocker");
  std::string text = absl::StrCat(
      "EbbKV ", status.at("version").get<std::string>(), ", up ",
      FormatDuration(std::chrono::seconds(status.at("uptime_seconds"))), ", ",
      status.at("healthy") ? "healthy" : "needs attention", "\n", RenderUsage(status),
      Line("Reclaim", absl::StrCat(Bytes(reclaim, "reclaimed_bytes"), " freed since start; ",
                                   blocker.empty() ? "nothing blocks it" : "blocked: ", blocker)),
      Line("Clients", absl::StrCat(status.at("redis").at("connections").get<int64_t>(),
                                   " on the Redis port")));
  if (status.contains("cluster")) text += Line("Cluster", RenderCluster(status.at("cluster")));
  for (const json& problem : status.at("problems")) {
    text += Line("Problem", problem.at("message").get<std::string>());
  }
  return text;
}

absl::StatusOr<std::string> AskOverHttp(const StatusFlags& flags, const char* method,
                                        std::string_view path) {
  ABSL_RETURN_IF_ERROR(tls::Context::Load(flags.node.tls).status());
  const auto response = admin::SendHttp(
      flags.http_address, flags.node.tls, flags.node.timeout,
      {.method = method,
       .path = std::string(path),
       .authorization = flags.password.empty() ? "" : admin::AuthorizationFor(flags.password)});
  if (!response.ok()) {
    return absl::UnavailableError(absl::StrCat("no answer from ", flags.http_address, " (",
                                               response.status().message(),
                                               "); start the node, or give its HTTP address with "
                                               "--http-addr, and --tls-ca if it uses TLS"));
  }
  if (response->status == 401 || response->status == 503) {
    return absl::FailedPreconditionError(absl::StripAsciiWhitespace(response->body));
  }
  return response->body;
}

absl::StatusOr<std::string> AskOverGrpc(const StatusFlags& flags, const auto& ask) {
  ABSL_ASSIGN_OR_RETURN(const auto connection, Connect(flags));
  return ask(*connection);
}

absl::Status PrintStatus(const absl::StatusOr<std::string>& document, const StatusFlags& flags) {
  ABSL_RETURN_IF_ERROR(document.status());
  try {
    const std::string text = RenderStatus(json::parse(*document));
    return Print(flags.json ? *document : text);
  } catch (const json::exception&) {
    return absl::FailedPreconditionError(
        absl::StrCat("what answers at ", flags.over_grpc ? flags.node.address : flags.http_address,
                     " is not an EbbKV node; give the node's HTTP address with --http-addr"));
  }
}

absl::StatusOr<std::string> AskForStatus(const StatusFlags& flags) {
  return flags.over_grpc ? AskOverGrpc(flags, client::GetStatus)
                         : AskOverHttp(flags, "GET", admin::kStatusPath);
}

// A node alone has all that its one region needs.
bool HasHealthyRegions(const std::string& document) {
  const json status = json::parse(document, nullptr, /*allow_exceptions=*/false);
  return !status.contains("cluster") || status.at("cluster").value("healthy", false);
}

absl::Status AwaitHealth(StatusFlags flags, Millis wait) {
  constexpr Millis kPause{50};
  const client::Patience patience(wait);
  while (true) {
    flags.node.timeout =
        std::clamp(patience.left(), Millis(2000), std::max(flags.node.timeout, Millis(2000)));
    const absl::StatusOr<std::string> document = AskForStatus(flags);
    if (document.ok() ? HasHealthyRegions(*document) : !absl::IsUnavailable(document.status())) {
      return PrintStatus(document, flags);
    }
    if (patience.left() <= kPause) {
      ABSL_RETURN_IF_ERROR(PrintStatus(document, flags));
      return absl::UnavailableError(absl::StrCat("the cluster is not healthy after ",
                                                 FormatDuration(wait),
                                                 "; see the problems in its status"));
    }
    std::this_thread::sleep_for(kPause);
  }
}

}  // namespace

absl::Status ShowStatus(const StatusFlags& flags) {
  if (flags.wait_healthy) return AwaitHealth(flags, *flags.wait_healthy);
  return PrintStatus(AskForStatus(flags), flags);
}

absl::Status AcceptClock(const StatusFlags& flags) {
  return PrintStatus(flags.over_grpc ? AskOverGrpc(flags, client::AcceptClock)
                                     : AskOverHttp(flags, "POST", admin::kAcceptClockPath),
                     flags);
}

absl::Status RunAudit(const AuditFlags& flags) {
  const Time now(std::chrono::floor<Millis>(Clock::System().Wall()));
  ABSL_ASSIGN_OR_RETURN(storage::AuditReport report, storage::Audit(flags.data, now));
  ABSL_RETURN_IF_ERROR(cluster::AuditLogs(flags.data, report));
  const std::string document = admin::AuditJson(report);
  if (flags.json) return Print(document);
  return Print(absl::StrFormat(
      "%s holds %d live keys, and is %s the reclaim promise\n%s", flags.data, report.live_keys,
      report.within_promise() ? "within" : "OUTSIDE", RenderUsage(json::parse(document))));
}

}  // namespace ebbkv::cli
