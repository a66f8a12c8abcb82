#pragma once

#include <cstdint>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "hudi/record.h"
#include "hudi/slice.h"

namespace ebbkv::hudi {

// `file` is where the record is from.
using RecordVisitor =
    absl::FunctionRef<absl::Status(std::string_view key, const Record&, const Extent& file)>;

// Visits the last that the slice says of each key, deletes too, in the order of the keys. It holds
// one block of each HFile at a time, and tells `on_progress` of the bytes that it has read.
absl::Status ReadSlice(const Slice& slice, RecordVisitor visit,
                       absl::FunctionRef<void(int64_t)> on_progress);

}  // namespace ebbkv::hudi
