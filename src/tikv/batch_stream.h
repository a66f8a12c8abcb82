#pragma once

#include <memory>

#include "rpc/stream.h"
#include "tikv/routes.h"

namespace ebbkv::tikv {

// Serves one BatchCommands call. The reads of a message go to the region together, and so do its
// writes. Responses that are ready while one message is being sent share the next.
std::shared_ptr<rpc::Handler> NewBatchStream(Store& store, rpc::Stream& stream);

}  // namespace ebbkv::tikv
