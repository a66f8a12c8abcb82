#pragma once

#include <string>

#include "admin/node_report.h"

namespace ebbkv::admin {

// In Prometheus' text format.
std::string MetricsText(const NodeReport& report);

}  // namespace ebbkv::admin
