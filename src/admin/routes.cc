#include "admin/routes.h"

#include <algorithm>
#include <array>
#include <utility>

#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "admin/metrics.h"
#include "admin/status_json.h"
#include "base/password.h"

namespace ebbkv::admin {
namespace {

HttpResponse Text(int status, std::string_view line) {
  return {.status = status, .body = absl::StrCat(line, "\n")};
}

// From Bearer, or from Basic with any user name.
std::string PasswordIn(std::string_view authorization) {
  const std::string_view credentials = authorization.substr(authorization.find(' ') + 1);
  if (absl::StartsWithIgnoreCase(authorization, "Bearer ")) return std::string(credentials);
  std::string pair;
  if (!absl::StartsWithIgnoreCase(authorization, "Basic ") ||
      !absl::Base64Unescape(credentials, &pair)) {
    return "";
  }
  return pair.substr(pair.find(':') + 1);
}

class Router {
 public:
  Router(const Reporter& reporter, std::string password)
      : reporter_(reporter), password_(std::move(password)) {}

  HttpResponse operator()(const HttpRequest& request) const {
    static constexpr auto kRoutes = std::to_array<Route>({
        {"GET", "/config", &Router::Config},
        {"GET", "/healthz", &Router::Health},
        {"GET", "/metrics", &Router::Metrics},
        {"GET", "/status", &Router::Status},
        {"GET", kStatusPath, &Router::Status},
        {"POST", kAcceptClockPath, &Router::AcceptClock},
    });
    const bool open = password_.empty() || request.path == "/healthz" || request.path == "/config";
    if (!open && !PasswordMatches(PasswordIn(request.authorization), password_)) {
      return Text(401,
                  "this node needs its password; give it with --password-file, or by Basic or "
                  "Bearer authentication");
    }
    const auto* route = std::ranges::find(kRoutes, request.path, &Route::path);
    if (route == kRoutes.end()) return Text(404, "no such page; try /status, /metrics or /healthz");
    if (route->method != request.method) return Text(405, absl::StrCat("use ", route->method));
    if (request.method != "GET" && request.from_web_page) {
      return Text(403, "web pages may not change this node");
    }
    return (this->*route->answer)();
  }

 private:
  struct Route {
    std::string_view method;
    std::string_view path;
    HttpResponse (Router::*answer)() const;
  };

  // TiKV's Java client and tools choose their API version by this.
  HttpResponse Config() const {  // NOLINT(readability-convert-member-functions-to-static): a route.
    return {.content_type = "application/json",
            .body = R"({"storage":{"api-version":1,"enable-ttl":true}})"
                    "\n"};
  }

  HttpResponse Health() const {
    const bool takes_writes = reporter_.node().store().MeasureHeadroom().for_growth > 0 &&
                              !std::ranges::contains(reporter_.coordinator().Problems(),
                                                     Problem::Kind::kStorageError, &Problem::kind);
    return takes_writes ? Text(200, "ok") : Text(503, "writes are refused; see /status");
  }

  HttpResponse Metrics() const {
    return {.content_type = "text/plain; version=0.0.4; charset=utf-8",
            .body = MetricsText(reporter_.Report())};
  }

  HttpResponse Status() const {
    return {.content_type = "application/json", .body = StatusJson(reporter_.Report())};
  }

  HttpResponse AcceptClock() const {
    const absl::Status status = reporter_.node().AcceptClock();
    return status.ok() ? Status() : Text(503, status.message());
  }

  const Reporter& reporter_;
  std::string password_;
};

}  // namespace

HttpServer::Handler Routes(const Reporter& reporter, std::string password) {
  return Router(reporter, std::move(password));
}

std::string AuthorizationFor(std::string_view password) {
  return absl::StrCat("Basic ", absl::Base64Escape(absl::StrCat("default:", password)));
}

}  // namespace ebbkv::admin
