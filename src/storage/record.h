#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/coding.h"
#include "base/time.h"

namespace ebbkv::storage {

// The first byte of the keys that are the node's own, not a client's.
inline constexpr char kMetadataClass = 0;
// That of the records which hold copies of values, without their deadlines, until they are deleted.
inline constexpr char kDecisionClass = 7;

// What is stored under a key: the value, an 8-byte deadline if it has one, and a flags byte.
// Borrows the bytes of its value.
struct Record {
  static constexpr uint8_t kHasDeadline = 1;

  std::string_view value;
  Deadline deadline;

  // Empty if `bytes` is no record that this version knows.
  static std::optional<Record> Decode(std::string_view bytes) {
    if (bytes.empty()) return std::nullopt;
    const auto flags = static_cast<uint8_t>(bytes.back());
    bytes.remove_suffix(1);
    if (flags == 0) return Record{bytes, std::nullopt};
    if (flags != kHasDeadline || bytes.size() < sizeof(int64_t)) return std::nullopt;
    const size_t value_size = bytes.size() - sizeof(int64_t);
    return Record{bytes.substr(0, value_size),
                  FromUnixMillis(ByteReader(bytes.substr(value_size)).Read<int64_t>())};
  }

  // The bytes that follow the value.
  std::string Trailer() const {
    std::string trailer;
    if (deadline) AppendBigEndian(trailer, ToUnixMillis(*deadline));
    trailer += static_cast<char>(deadline ? kHasDeadline : 0);
    return trailer;
  }

  size_t encoded_size() const { return value.size() + (deadline ? sizeof(int64_t) : 0) + 1; }
};

}  // namespace ebbkv::storage
