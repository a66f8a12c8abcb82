#pragma once

#include <string>
#include <string_view>

#include "admin/http.h"
#include "admin/reporter.h"

namespace ebbkv::admin {

inline constexpr std::string_view kStatusPath = "/api/v1/status";
inline constexpr std::string_view kAcceptClockPath = "/api/v1/clock/accept";

// The node's HTTP interface. With a password, all but /healthz and /config need it.
// `reporter` must outlive the handler.
HttpServer::Handler Routes(const Reporter& reporter, std::string password);

// The Authorization header that gives `password`.
std::string AuthorizationFor(std::string_view password);

}  // namespace ebbkv::admin
