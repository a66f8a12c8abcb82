#pragma once

#include <ebbkv_admin.pb.h>

#include <vector>

#include "coordinator/ledger.h"
#include "placement/members.h"

namespace ebbkv::coordinator {

// What the leader of placement sees, for people. `nodes` match the roster.
v1::Cluster Overview(const placement::Members& members, const pb::Roster& roster,
                     const std::vector<placement::Node>& nodes, const Ledger::Picture& picture,
                     const placement::Policy& policy, bool with_regions);

// The same from what any node has heard, which includes no sizes and loads.
v1::Cluster Recollection(const placement::Members& members, const cluster::Atlas& atlas,
                         const placement::Policy& policy, bool with_regions);

}  // namespace ebbkv::coordinator
