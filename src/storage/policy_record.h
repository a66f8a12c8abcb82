#pragma once

#include <bit>
#include <string>
#include <string_view>

#include "base/coding.h"
#include "ebbkv/options.h"

// The reclaim promise that a store was last written under, kept so that an audit can check it.
namespace ebbkv::storage {

inline std::string EncodePolicy(const ReclaimOptions& options) {
  std::string bytes;
  AppendBigEndian<int64_t>(bytes, options.after.count());
  AppendBigEndian(bytes, std::bit_cast<uint64_t>(options.slack));
  return bytes;
}

// The defaults, if there is no such record yet.
inline ReclaimOptions DecodePolicy(std::string_view bytes) {
  ByteReader reader(bytes);
  const ReclaimOptions stored{.after = Millis(reader.Read<int64_t>()),
                              .slack = std::bit_cast<double>(reader.Read<uint64_t>())};
  return reader.ok() ? stored : ReclaimOptions();
}

}  // namespace ebbkv::storage
