#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "absl/strings/escaping.h"
#include "base/coding.h"

// A stored key is its shard (2), a byte for its form, and the record's key in that form. Each form
// keeps the order of its keys.
namespace ebbkv::index {

enum KeyForm : uint8_t {
  kText,
  kUuid,  // One in lower case, as its 16 bytes.
  kKeyForms,
};

inline std::string ShardPrefix(size_t shard) {
  std::string prefix;
  AppendBigEndian(prefix, static_cast<uint16_t>(shard));
  return prefix;
}

inline bool AppendUuid(std::string_view key, std::string& out) {
  constexpr auto kPairs =
      std::to_array<size_t>({0, 2, 4, 6, 9, 11, 14, 16, 19, 21, 24, 26, 28, 30, 32, 34});
  // A table, as the digits of a UUID are random and would defeat any branch.
  static constexpr std::array<int16_t, 256> kValues = [] {
    std::array<int16_t, 256> values{};
    values.fill(0x100);
    for (int16_t i = 0; i < 16; ++i) values["0123456789abcdef"[i]] = i;
    return values;
  }();
  if (key.size() != 36 || key[8] != '-' || key[13] != '-' || key[18] != '-' || key[23] != '-') {
    return false;
  }
  std::array<char, kPairs.size()> bytes{};
  int all = 0;
  for (size_t i = 0; i < bytes.size(); ++i) {
    const int byte = kValues[static_cast<uint8_t>(key[kPairs[i]])] << 4 |
                     kValues[static_cast<uint8_t>(key[kPairs[i] + 1])];
    all |= byte;
    bytes[i] = static_cast<char>(byte);
  }
  if (all <= 0xff) out.append(bytes.data(), bytes.size());
  return all <= 0xff;
}

inline KeyForm EncodeKey(size_t shard, std::string_view key, std::string& stored) {
  stored.clear();
  AppendBigEndian(stored, static_cast<uint16_t>(shard));
  stored += static_cast<char>(kUuid);
  if (AppendUuid(key, stored)) return kUuid;
  stored.back() = kText;
  stored += key;
  return kText;
}

inline std::string DecodeKey(std::string_view stored) {
  if (stored[2] == kText) return std::string(stored.substr(3));
  std::string key = absl::BytesToHexString(stored.substr(3));
  for (const size_t dash : {8, 13, 18, 23}) key.insert(dash, 1, '-');
  return key;
}

}  // namespace ebbkv::index
