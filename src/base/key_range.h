#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>

namespace ebbkv {

enum class Direction : uint8_t { kForward, kReverse };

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
  KeyRange Intersect(const KeyRange& other) const {
    return {std::max(begin, other.begin), std::min(end, other.end)};
  }

  // For a walk that has reached `key`, these leave what it has yet to cover.
  void ResumeAt(std::string_view key, Direction direction) {
    if (direction == Direction::kForward) {
      begin = key;
    } else {
      end.assign(key).push_back('\0');
    }
  }
  void ResumeAfter(std::string_view key, Direction direction) {
    if (direction == Direction::kForward) {
      begin.assign(key).push_back('\0');
    } else {
      end = key;
    }
  }
  void ResumeAfter(const KeyRange& covered, Direction direction) {
    if (direction == Direction::kForward) {
      begin = covered.end;
    } else {
      end = covered.begin;
    }
  }
};

// The first key after `key`.
inline std::string Successor(std::string_view key) { return std::string(key) + '\0'; }

}  // namespace ebbkv
