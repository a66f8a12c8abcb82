#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "binlog/cursor.h"

// Numbers, times and addresses, from their stored forms into the text that SELECT gives. Each
// appends to `out`.
namespace ebbkv::binlog {

inline constexpr int kMaxSecondDecimals = 6;

// False if no DECIMAL can have those digits.
bool ReadDecimal(Cursor& cursor, int digits, int decimals, std::string& out);

// The forms with fractions of a second. A TIMESTAMP is given in UTC.
void ReadDateTime(Cursor& cursor, int decimals, std::string& out);
void ReadTimestamp(Cursor& cursor, int decimals, std::string& out);
void ReadTime(Cursor& cursor, int decimals, std::string& out);

// From MySQL's packed integers, which have the microseconds in their low 24 bits.
void AppendPackedDate(uint64_t packed, std::string& out);
void AppendPackedDateTime(uint64_t packed, int decimals, std::string& out);
void AppendPackedTime(int64_t packed, int decimals, std::string& out);

void AppendDate(uint64_t stored, std::string& out);
void AppendUnixTime(uint32_t seconds, std::string& out);
// The forms before MySQL 5.6: 20311231235959 and -8385959.
void AppendOldDateTime(uint64_t digits, std::string& out);
void AppendOldTime(int64_t digits, std::string& out);

// MariaDB's INET4 from 4 bytes, or INET6 from 16.
void AppendAddress(std::string_view bytes, std::string& out);

}  // namespace ebbkv::binlog
