#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "admin/http_message.h"

namespace ebbkv::admin {

// Whom a route is for.
enum class Audience : uint8_t {
  kAnyone,    // Probes, which are told nothing private.
  kMonitors,  // Programs may reach it under any name, as scrapers do. Browsers are held to kApi.
  kApi,
  kPages,  // Other sites may link to them.
};

// Decides who may use the HTTP interface.
struct Guard {
  std::string password;  // Empty for none.
  // Patterns for the node's names, beside localhost and IP addresses. Under any other name, a
  // page of a site that has pointed that name at this node would count as ours.
  std::vector<std::string> hosts;
  bool tls = false;

  // Empty if the request may go on.
  std::optional<HttpResponse> Refusal(const HttpRequest& request, Audience audience) const;
};

// "a" from "a:80", in lower case. An IPv6 address keeps its brackets.
std::string HostName(std::string_view host_port);

// The Authorization header that gives `password`.
std::string AuthorizationFor(std::string_view password);

}  // namespace ebbkv::admin
