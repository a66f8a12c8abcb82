#include "storage/digest.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "storage/collectable.h"

namespace ebbkv::storage {

uint64_t HashOf(std::string_view key, const Record& record) {
  const auto deadline = static_cast<uint64_t>(record.deadline ? ToUnixMillis(*record.deadline) : 0);
  const uint64_t value = Checksum(record.value) + deadline * 0x9e3779b97f4a7c15;
  return XXH3_64bits_withSeed(key.data(), key.size(), value);
}

Deadline EndOf(std::string_view key, const Record& record) {
  return record.deadline ? record.deadline : CollectableAt(key, record.value);
}

uint64_t Checksum(std::string_view bytes) { return XXH3_64bits(bytes.data(), bytes.size()); }

}  // namespace ebbkv::storage
