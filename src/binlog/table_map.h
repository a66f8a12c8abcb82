#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace ebbkv::binlog {

enum class Flavor : uint8_t { kMysql, kMariadb };

// The numbers are the servers'.
enum class Type : uint8_t {
  kTiny = 1,
  kShort = 2,
  kLong = 3,
  kFloat = 4,
  kDouble = 5,
  kOldTimestamp = 7,
  kLongLong = 8,
  kInt24 = 9,
  kDate = 10,
  kOldTime = 11,
  kOldDateTime = 12,
  kYear = 13,
  kVarchar = 15,
  kBit = 16,
  kTimestamp = 17,
  kDateTime = 18,
  kTime = 19,
  kCompressedBlob = 140,
  kCompressedVarchar = 141,
  kVector = 242,
  kJson = 245,
  kDecimal = 246,
  kEnum = 247,
  kSet = 248,
  kBlob = 252,
  kChar = 254,
  kGeometry = 255,
};

// How one column is stored in rows.
struct Storage {
  Type type = Type::kTiny;
  // The bytes of a number, an ENUM, a SET or a BIT; those of the length before any other string;
  // the digits of a DECIMAL.
  uint8_t size = 0;
  uint8_t decimals = 0;
  uint32_t capacity = 0;  // The bytes of a CHAR.
  std::string name;       // Only with binlog_row_metadata=FULL.
};

// From TableMap::columns.
absl::StatusOr<std::vector<Storage>> ReadLayout(std::string_view columns);

}  // namespace ebbkv::binlog
