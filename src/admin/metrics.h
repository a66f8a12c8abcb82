#pragma once

#include <span>
#include <string>

#include "admin/history.h"
#include "admin/node_report.h"

namespace ebbkv::admin {

// In Prometheus' text format.
std::string MetricsText(const NodeReport& report, std::span<const KeyspaceBytes> keyspaces);

}  // namespace ebbkv::admin
