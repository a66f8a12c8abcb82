#pragma once

#include <cstdint>
#include <string>

#include "base/time.h"
#include "kv/change.h"

namespace ebbkv::sync {

// What the binlog has done to one key.
struct RowChange {
  int64_t bytes() const {
    return static_cast<int64_t>(sizeof(RowChange) + key.size() + value.size());
  }
  // No row is an empty text.
  bool is_delete() const { return value.empty(); }
  kv::Change Borrow() const {
    return {is_delete() ? kv::Change::Kind::kDelete : kv::Change::Kind::kPut, key, value, deadline};
  }

  std::string key;  // As it is stored.
  std::string value;
  Deadline deadline;
  uint64_t table = 0;
  bool is_shared = false;  // As that table's prefix is.
};

}  // namespace ebbkv::sync
