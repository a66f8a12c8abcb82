#pragma once

#include <string>

#include "ebbkv/options.h"

// What the server and the channel share.
namespace ebbkv::rpc {

// The largest message that a server takes.
inline constexpr int kMaxRequestBytes = kMaxTransferBytes;

// Sends the errors that gRPC logs to `log`, and its other lines to the debug level, instead of
// standard error. Call it once, before any other use of gRPC.
void RedirectLibraryLog(LogSink log);

// Empty if `path` is.
std::string ReadPem(const std::string& path);

}  // namespace ebbkv::rpc
