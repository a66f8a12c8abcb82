#pragma once

#include "absl/status/status.h"
#include "sync/context.h"

namespace ebbkv::sync {

// Brings the records into line with the options, and settles which prefixes are shared. It moves
// keys out of the way, but copies none and needs no source. No source may be running.
absl::Status Plan(const Context& context);

// A copy deletes what it does not know under its prefix. So this fails if the prefix of one of
// these tables lies within another's, or meets that of a table for which another sync has keys.
absl::Status CheckApart(const Context& context, const TableRecords& planned);

}  // namespace ebbkv::sync
