#pragma once

#include <optional>
#include <string_view>

#include "admin/http_message.h"

namespace ebbkv::admin {

// The files that are built into the program: the dashboard, and the API's description.
std::optional<HttpResponse> FindPage(std::string_view path);

}  // namespace ebbkv::admin
