#pragma once

#include <memory>

#include "coordinator/office.h"
#include "rpc/stream.h"

namespace ebbkv::coordinator {

// Serves a stream that another node has opened. `office` must outlive the call.
std::shared_ptr<rpc::Handler> NewVisit(Office& office, rpc::Stream& stream);

}  // namespace ebbkv::coordinator
