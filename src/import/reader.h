#pragma once

#include "absl/status/status.h"
#include "bulk/sorter.h"
#include "import/catalog.h"
#include "import/inputs.h"
#include "import/piece.h"

namespace ebbkv::import {

// No row, statement or comment may be longer.
inline constexpr int64_t kMaxRowBytes = 32 * kMiB;

// Parses all the input into `sorter`, on `threads` threads. Of several faults, it reports the
// first.
absl::Status ReadInputs(const Inputs& inputs, Reading& reading, Catalog& catalog, int threads,
                        bulk::Sorter& sorter);

}  // namespace ebbkv::import
