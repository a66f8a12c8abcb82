#pragma once

#include <ebbkv_sync.pb.h>

#include <span>
#include <string>

#include "admin/history.h"
#include "admin/node_report.h"

namespace ebbkv::admin {

// In Prometheus' text format.
std::string MetricsText(const NodeReport& report, std::span<const KeyspaceBytes> keyspaces,
                        const v1::SyncList& syncs);

}  // namespace ebbkv::admin
