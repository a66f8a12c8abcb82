#pragma once

#include <string>
#include <string_view>

namespace ebbkv {

// The keys from `begin` up to, but not including, `end`, in byte order.
struct KeyRange {
  std::string begin;
  std::string end;

  // Every key that starts with `prefix`, which must have a byte other than 0xff.
  static KeyRange WithPrefix(std::string prefix) {
    std::string end = prefix.substr(0, prefix.find_last_not_of('\xff') + 1);
    end.back() = static_cast<char>(end.back() + 1);
    return {std::move(prefix), std::move(end)};
  }

  bool empty() const { return begin >= end; }
  bool Contains(std::string_view key) const { return begin <= key && key < end; }
};

// The first key after `key`.
inline std::string Successor(std::string_view key) { return std::string(key) + '\0'; }

}  // namespace ebbkv
