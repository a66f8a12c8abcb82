#pragma once

#include <cstdint>
#include <string_view>

#include "base/coding.h"

namespace ebbkv::hudi {

// Adds the integers of protobuf and of Avro.
class VarintReader : public ByteReader {
 public:
  using ByteReader::ByteReader;

  uint64_t Varint() {
    uint64_t value = 0;
    for (int shift = 0; shift < 64; shift += 7) {
      const auto byte = Read<uint8_t>();
      value |= uint64_t{byte & 0x7fU} << shift;
      if (byte < 0x80) return value;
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
