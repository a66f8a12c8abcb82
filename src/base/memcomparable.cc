#include "base/memcomparable.h"

#include <cstdint>

namespace ebbkv {
namespace {

constexpr size_t kGroupBytes = 8;

}  // namespace

std::string ToMemcomparable(std::string_view key) {
  std::string bytes;
  for (size_t at = 0; at <= key.size(); at += kGroupBytes) {
    const std::string_view group = key.substr(at, kGroupBytes);
    const size_t padding = kGroupBytes - group.size();
    bytes.append(group).append(padding, '\0').push_back(static_cast<char>(UINT8_MAX - padding));
  }
  return bytes;
}

std::optional<std::string> FromMemcomparable(std::string_view bytes) {
  std::string key;
  for (size_t at = 0; at + kGroupBytes < bytes.size(); at += kGroupBytes + 1) {
    const size_t padding = UINT8_MAX - static_cast<uint8_t>(bytes[at + kGroupBytes]);
    if (padding > kGroupBytes) return std::nullopt;
    key.append(bytes.substr(at, kGroupBytes - padding));
  }
  if (ToMemcomparable(key) != bytes) return std::nullopt;
  return key;
}

}  // namespace ebbkv
