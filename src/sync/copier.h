#pragma once

#include <ebbkv_sync.pb.h>

#include "absl/status/status.h"
#include "rows/rules.h"
#include "sync/context.h"

namespace ebbkv::sync {

// Makes the keys of the source's stale tables equal to their rows, as of a snapshot that is not
// before `place`, and on the same server. Rows are replaced one by one, so none is missing
// meanwhile.
absl::Status CopyStaleTables(const SourceContext& context, rows::Rules& rules,
                             const v1::BinlogPlace& place);

}  // namespace ebbkv::sync
