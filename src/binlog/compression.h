#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"

namespace ebbkv::binlog {

// As a server's max_allowed_packet can be.
inline constexpr size_t kMaxEventBytes = size_t{1} << 30;

// MariaDB's compressed part of an event, or value of a column. The result may borrow either
// argument. False for damage.
bool Inflate(std::string_view& bytes, std::string& scratch);

// Visits the events of one of MySQL's compressed transactions, holding one at a time.
absl::Status ForEachInZstd(std::string_view packed,
                           absl::FunctionRef<absl::Status(std::string_view event)> visit);

}  // namespace ebbkv::binlog
