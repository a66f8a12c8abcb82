#pragma once

#include "absl/status/status.h"
#include "cli/commands.h"

// What `serve` settles before it opens anything, and `doctor` tries.
namespace ebbkv::cli {

// Loads the TLS files, and refuses to leave a port open to others. It may turn gRPC off. Warnings
// go to the flags' log.
absl::Status Secure(ServeFlags& flags);

// So that one set of flags can start every node, the first included.
void IgnoreJoinOfItself(ServeFlags& flags);

// Of the ranges that the flags' parsers do not know.
absl::Status CheckSettings(const ServeFlags& flags);

// For a node that is, or is to be, a member of a cluster.
absl::Status CheckFitForCluster(const ServeFlags& flags);

}  // namespace ebbkv::cli
