#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>

#include "base/coding.h"

namespace ebbkv::hudi {

// Adds the integers of protobuf and of Avro.
class VarintReader : public ByteReader {
 public:
  using ByteReader::ByteReader;

  uint64_t Varint() {
    constexpr size_t kMostBytes = 10;
    const std::string_view bytes = rest();
    uint64_t value = 0;
    for (size_t i = 0; i < std::min(bytes.size(), kMostBytes); ++i) {
      const auto byte = static_cast<uint8_t>(bytes[i]);
      value |= uint64_t{byte & 0x7fU} << 7 * i;
      if (byte < 0x80) {
        ReadBytes(i + 1);
        return value;
      }
    }
    return Fail();
  }

  int64_t Zigzag() {
    const uint64_t bits = Varint();
    return static_cast<int64_t>(bits >> 1 ^ -(bits & 1));
  }

  std::string_view AvroBytes() { return ReadBytes(Zigzag()); }

  // Turns ok() false, and gives 0.
  int Fail() {
    ReadBytes(SIZE_MAX);
    return 0;
  }
};

}  // namespace ebbkv::hudi
