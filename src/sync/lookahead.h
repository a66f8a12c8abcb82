#pragma once

#include <ebbkv_sync.pb.h>

#include "absl/status/statusor.h"
#include "rows/table.h"
#include "sync/context.h"

namespace ebbkv::sync {

// Reads the binlog from `from` to `to` on a connection of its own. It gives the place of the last
// statement there that may change the table's columns, or else `from`.
absl::StatusOr<v1::BinlogPlace> FindLastChange(const SourceContext& context,
                                               const rows::TableName& table,
                                               const v1::BinlogPlace& from,
                                               const v1::BinlogPlace& to);

}  // namespace ebbkv::sync
