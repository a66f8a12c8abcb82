#pragma once

#include <string>

#include "admin/node_report.h"
#include "storage/audit.h"

// The documents that docs/operating.md describes. Both give usage under the same names.
namespace ebbkv::admin {

std::string StatusJson(const NodeReport& report);
std::string AuditJson(const storage::AuditReport& report);

}  // namespace ebbkv::admin
