#pragma once

#include <ebbkv_sync.pb.h>

#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "absl/synchronization/notification.h"
#include "bulk/cluster.h"
#include "sync/options.h"

namespace ebbkv::sync {

// Checks the sources, and writes nothing.
absl::Status CheckSync(const Options& options, bulk::Cluster& cluster, const Say& say);

// Checks, and then keeps the copy current until `stop`. While another process has the sync, it
// stands by.
absl::Status RunSync(const Options& options, bulk::Cluster& cluster, const absl::Notification& stop,
                     const Say& say);

// Its record, if it has one.
absl::StatusOr<std::optional<v1::Sync>> FindSync(bulk::Cluster& cluster, const std::string& name);
// Forgets it, but leaves the rows.
absl::Status RemoveSync(bulk::Cluster& cluster, const std::string& name);

}  // namespace ebbkv::sync
