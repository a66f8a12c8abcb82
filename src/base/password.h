#pragma once

#include <string_view>

namespace ebbkv {

// Takes a time that depends only on the length of `given`. An empty `password` matches nothing.
inline bool PasswordMatches(std::string_view given, std::string_view password) {
  if (password.empty()) return false;
  size_t difference = given.size() ^ password.size();
  for (size_t i = 0; i < given.size(); ++i) {
    difference |= static_cast<unsigned char>(given[i] ^ password[i % password.size()]);
  }
  return difference == 0;
}

}  // namespace ebbkv
