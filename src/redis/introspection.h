#pragma once

#include <string_view>

#include "redis/call.h"

namespace ebbkv::redis {

// The Redis version that we report to clients, which choose commands by it. Valkey does the same.
inline constexpr std::string_view kRedisVersion = "7.2.4";

// The handler for any "command|help": lists that command's subcommands from the table.
Handled SubcommandHelp(const Call& call);

}  // namespace ebbkv::redis
