#pragma once

#include <string>
#include <string_view>

// Redis' patterns: `*`, `?`, `[a-c]`, `[^a]`, and `\` to escape.
namespace ebbkv {

// Takes time proportional to the two lengths multiplied, at worst.
bool GlobMatches(std::string_view pattern, std::string_view text);

// What every match starts with.
std::string GlobPrefix(std::string_view pattern);

}  // namespace ebbkv
