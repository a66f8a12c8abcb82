#pragma once

#include <string_view>

namespace ebbkv {

inline constexpr std::string_view kVersion = EBBKV_VERSION;

}  // namespace ebbkv
