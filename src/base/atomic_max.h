#pragma once

#include <atomic>

namespace ebbkv {

// Raises `target` to `value` unless it is higher already.
template <typename T>
void RaiseTo(std::atomic<T>& target, T value) {
  T seen = target.load();
  while (seen < value && !target.compare_exchange_weak(seen, value)) {
  }
}

}  // namespace ebbkv
