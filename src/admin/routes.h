#pragma once

#include <string_view>

#include "admin/api.h"
#include "admin/guard.h"
#include "admin/http.h"

namespace ebbkv::admin {

inline constexpr std::string_view kStatusPath = "/api/v1/status";
inline constexpr std::string_view kAcceptClockPath = "/api/v1/clock/accept";

// The node's HTTP interface. The parts of `backend` must outlive the handler.
HttpServer::Handler Routes(const Backend& backend, Guard guard);

}  // namespace ebbkv::admin
