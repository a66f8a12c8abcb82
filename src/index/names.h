#pragma once

#include <array>
#include <string_view>

// Of the enums of RecordIndexOptions, by their values.
namespace ebbkv::index {

inline constexpr auto kCodecNames =
    std::to_array<std::string_view>({"none", "snappy", "lz4", "zstd"});
inline constexpr auto kTtlFromNames = std::to_array<std::string_view>({"use", "date"});

}  // namespace ebbkv::index
