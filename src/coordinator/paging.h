#pragma once

#include "kv/gateway.h"

namespace ebbkv::coordinator {

// Does the work of kv::Gateway::Traverse() with brief scans, one for each step, which can go to
// any node.
void TraverseByPages(kv::Gateway& gateway, kv::Traversal& traversal, kv::Finished done);

}  // namespace ebbkv::coordinator
