#pragma once

#include <optional>
#include <string>
#include <string_view>

// The form in which TiKV publishes the bounds of regions. It keeps the order of keys: groups of 8
// bytes, the last padded with zeros, each followed by 255 minus its padding.
namespace ebbkv {

std::string ToMemcomparable(std::string_view key);
// Empty unless all of `bytes` is one key in that form.
std::optional<std::string> FromMemcomparable(std::string_view bytes);

}  // namespace ebbkv
