#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "admin/http.h"
#include "kv/node.h"
#include "redis/counters.h"

namespace ebbkv::admin {

inline constexpr std::string_view kStatusPath = "/api/v1/status";
inline constexpr std::string_view kAcceptClockPath = "/api/v1/clock/accept";

// The node's HTTP interface. With a password, all but /healthz needs it.
// `node` must outlive the handler.
HttpServer::Handler Routes(kv::Node& node, std::function<redis::Activity()> redis_activity,
                           std::string password);

// The Authorization header that gives `password`.
std::string AuthorizationFor(std::string_view password);

}  // namespace ebbkv::admin
