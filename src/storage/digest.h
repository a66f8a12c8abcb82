#pragma once

#include <cstdint>
#include <string_view>

#include "base/time.h"
#include "storage/record.h"

namespace ebbkv::storage {

// Of the key, the value and the deadline. Tools and nodes of different versions compare sums of
// these, so it can never change.
uint64_t HashOf(std::string_view key, const Record& record);

// From when the store may lack the record, though no one has changed it.
Deadline EndOf(std::string_view key, const Record& record);

// XXH3, as `xxhsum -H3` gives it.
uint64_t Checksum(std::string_view bytes);

}  // namespace ebbkv::storage
