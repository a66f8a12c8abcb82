#pragma once

#include <span>

#include "coordinator/peers.h"
#include "kv/gateway.h"

namespace ebbkv::coordinator {

// As LocalRegions::Submit(), on another node. If the call is lost, all that it held are answered
// with Unknown.
void Forward(Peers& peers, NodeId node, std::span<kv::Request> batch, kv::Done done);

}  // namespace ebbkv::coordinator
