#pragma once

#include <string>

#include "absl/status/status.h"
#include "storage/audit.h"

namespace ebbkv::cluster {

// Adds the Raft logs of the data directory `path`, if it has any, to the audit of its store. What
// an entry has written counts as dead from its stamp on, since the store has it too.
absl::Status AuditLogs(const std::string& path, storage::AuditReport& report);

}  // namespace ebbkv::cluster
