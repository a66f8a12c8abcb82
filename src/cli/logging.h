#pragma once

#include <memory>

#include "admin/log_tail.h"
#include "cli/commands.h"
#include "ebbkv/options.h"

namespace ebbkv::cli {

// Writes one line to standard error for each message of `level` or above, with the time in UTC,
// and adds it to `tail`.
LogSink StandardErrorLog(LogFormat format, LogLevel level, std::shared_ptr<admin::LogTail> tail);

}  // namespace ebbkv::cli
