#pragma once

#include <bit>
#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "base/coding.h"

namespace ebbkv::binlog {

// Reads MySQL's encodings in order. Past the end it gives zeros and ok() turns false.
class Cursor : public ByteReader {
 public:
  using ByteReader::ByteReader;

  // Each of these two takes up to 8 bytes.
  uint64_t Little(size_t bytes) {
    uint64_t value = 0;
    ReadBytes(bytes).copy(reinterpret_cast<char*>(&value), sizeof value);
    return value;
  }
  uint64_t Big(size_t bytes) {
    return bytes == 0 ? 0 : std::byteswap(Little(bytes)) >> (64 - 8 * bytes);
  }
  uint8_t Byte() { return Read<uint8_t>(); }

  // The protocol's "length-encoded integer".
  uint64_t Packed() {
    const uint8_t first = Byte();
    if (first < 252) return first;
    return Little(first == 254 ? 8 : first - 250);
  }

  // Of MySQL's newer serialization: the low bits that are set count the bytes that follow.
  uint64_t Varying() {
    const uint8_t first = Byte();
    const int more = std::countr_one(first);
    if (more == 8) return Little(8);
    return Little(more) << (7 - more) | first >> (more + 1);
  }

  std::string_view Bitmap(size_t bits) { return ReadBytes(bits / 8 + (bits % 8 != 0 ? 1 : 0)); }
};

inline bool HasBit(std::string_view bitmap, size_t i) {
  return (bitmap[i / 8] >> (i % 8) & 1) != 0;
}

// `bits` has `bytes` bytes, from 1 to 8.
inline int64_t SignExtend(uint64_t bits, size_t bytes) {
  const size_t spare = 64 - 8 * bytes;
  return static_cast<int64_t>(bits << spare) >> spare;
}

inline void AppendLittle(std::string& out, uint64_t value, size_t bytes) {
  out.append(reinterpret_cast<const char*>(&value), bytes);
}

inline absl::Status Damaged(std::string_view what) {
  return absl::DataLossError(absl::StrCat(what, " is damaged, or of a form that is not known"));
}

}  // namespace ebbkv::binlog
