#pragma once

#include "cli/commands.h"
#include "ebbkv/options.h"

namespace ebbkv::cli {

// Writes one line to standard error for each message of `level` or above, with the time in UTC.
LogSink StandardErrorLog(LogFormat format, LogLevel level);

}  // namespace ebbkv::cli
