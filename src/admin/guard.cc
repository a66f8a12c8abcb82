#include "admin/guard.h"

#include <arpa/inet.h>

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "base/glob.h"
#include "base/password.h"

namespace ebbkv::admin {
namespace {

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

bool IsIpAddress(const std::string& name) {
  in6_addr address{};
  if (!name.starts_with('[')) return inet_pton(AF_INET, name.c_str(), &address) == 1;
  return name.ends_with(']') &&
         inet_pton(AF_INET6, name.substr(1, name.size() - 2).c_str(), &address) == 1;
}

// A script may replace User-Agent, but its browser still adds Accept-Language.
bool IsFromBrowser(const HttpRequest& request) {
  return !request.origin.empty() || !request.fetch_site.empty() ||
         request.user_agent.starts_with("Mozilla/") || !request.accept_language.empty();
}

bool IsFromAnotherSite(const HttpRequest& request, bool tls) {
  if (request.fetch_site == "cross-site" || request.fetch_site == "same-site") return true;
  const auto origin_has = [&](std::string_view scheme) {
    return absl::EqualsIgnoreCase(request.origin, absl::StrCat(scheme, request.host));
  };
  // A proxy in front of the node may have taken the TLS off.
  return !request.origin.empty() && !origin_has("https://") && (tls || !origin_has("http://"));
}

}  // namespace

std::optional<HttpResponse> Guard::Refusal(const HttpRequest& request, Audience audience) const {
  if (audience == Audience::kAnyone) return std::nullopt;

  const std::string name = HostName(request.host);
  const bool is_ours =
      name == "localhost" || IsIpAddress(name) ||
      std::ranges::any_of(hosts, [&](const std::string& host) { return GlobMatches(host, name); });
  if (!is_ours && (audience != Audience::kMonitors || IsFromBrowser(request))) {
    return HttpResponse::Line(
        403, absl::StrCat("this node does not go by the name '", absl::CHexEscape(name),
                          "'; use its IP address, or start it with --http-host and that name"));
  }
  // Such as a link on Prometheus' page of targets. The site that has it learns nothing.
  const bool follows_link = request.method == "GET" && request.fetch_mode == "navigate" &&
                            request.fetch_dest == "document";
  if (audience != Audience::kPages && !follows_link && IsFromAnotherSite(request, tls)) {
    return HttpResponse::Line(403,
                              "pages of other sites may not call this node; if this is its own "
                              "page, have the proxy in front of it pass the Host header on");
  }
  if (!password.empty() && !PasswordMatches(PasswordIn(request.authorization), password)) {
    return HttpResponse::Line(401,
                              "this node needs its password; give it with --password-file, or by "
                              "Basic or Bearer authentication");
  }
  return std::nullopt;
}

std::string HostName(std::string_view host_port) {
  const std::string_view name =
      host_port.ends_with(']') ? host_port : host_port.substr(0, host_port.rfind(':'));
  return absl::AsciiStrToLower(absl::StripSuffix(name, "."));
}

std::string AuthorizationFor(std::string_view password) {
  return absl::StrCat("Basic ", absl::Base64Escape(absl::StrCat("default:", password)));
}

}  // namespace ebbkv::admin
